"""The `[DIAGNOSTICS]` block of both channels."""

from collections.abc import Mapping

from ..model.diagnostic import ERROR, SEVERITY_NAMES, Diagnostic, Verdict
from ..model.settings import RuleSettings
from .text import one_line, plural, some

TAG = "[DIAGNOSTICS]"
EDIT_HEADER = f"{TAG} Problems after your edit. Fix any that it caused before going on."
TURN_HEADER = f"{TAG} Problems found since your last step. Do not ignore real errors."
STOP_HEADER = f"{TAG} Your edits introduced these errors. Fix them before you stop."

MAX_WARNINGS = 2
# Kept free for the counts, which are known only once the rows are chosen.
_FOOTER_ROOM = 120
_CAUSES: dict[str, str] = {
    Verdict.SERVER_COLD: "server starting",
    Verdict.NOT_REACHED: "out of reach",
    Verdict.TIMED_OUT: "timed out",
    Verdict.SERVER_FAILED: "server failed",
    Verdict.TOO_LARGE: "too large",
}
_MAY_PASS = _CAUSES.keys() - {Verdict.TOO_LARGE}

# Why each file is unchecked: a verdict, or a reason in words.
Causes = Mapping[str, str]


def row(diagnostic: Diagnostic, rules: RuleSettings, old: bool = False) -> str:
    code = f" {one_line(diagnostic.code, 80)}" if diagnostic.code else ""
    return (
        f"  {SEVERITY_NAMES[diagnostic.severity]} ({diagnostic.line}:{diagnostic.character}) "
        f"[{one_line(diagnostic.source, 80)}]{code}: "
        f"{one_line(diagnostic.message, rules.max_message)}{' (already there)' if old else ''}"
    )


def heading(path: str) -> str:
    return f"## {one_line(path)}"


def unchecked_notes(
    causes: Causes, skipped: list[str], bulk: int, rules: RuleSettings
) -> list[str]:
    files = _with_causes(causes) + [
        f"{p} (over {plural(rules.max_files, 'file')})" for p in skipped
    ]
    notes = []
    if files:
        later = skipped or not _MAY_PASS.isdisjoint(causes.values())
        notes.append(
            f"Not checked: {some(files)}.{' Any findings will come later.' if later else ''}"
        )
    if bulk:
        notes.append(f"Your command changed {plural(bulk, 'file')}; they were not checked.")
    return notes


def missed_notes(causes: Causes) -> list[str]:
    note = f"Not checked, though your edits may affect them: {some(_with_causes(causes))}."
    return [f"{note} The lsp tool's `diagnostics` gives the cause."] if causes else []


def stop_notes(causes: Causes) -> list[str]:
    advice = "Before you stop, wait for the result with the lsp tool's `diagnostics`."
    return [f"{advice} Not checked: {some(_with_causes(causes))}."] if causes else []


def _with_causes(causes: Causes) -> list[str]:
    return [f"{path} ({_CAUSES.get(cause, cause)})" for path, cause in causes.items()]


class Block:
    """Takes rows for as long as they fit the limits on characters and bytes."""

    def __init__(
        self, header: str, notes: list[str], warnings: list[str], rules: RuleSettings
    ) -> None:
        aside = min(rules.max_characters, rules.max_bytes // 3) // 5
        self._header = header
        self._notes = [one_line(note, aside) for note in notes]
        self._warnings = [one_line(f"[lsptape] {warning}", aside) for warning in warnings]
        self._rows: dict[str, list[str]] = {}
        fixed = "()\n".join([header, *self._notes, *self._warnings])
        self._characters = rules.max_characters - len(fixed) - _FOOTER_ROOM
        self._bytes = rules.max_bytes - len(fixed.encode()) - _FOOTER_ROOM

    def add(self, path: str, row: str) -> str:
        """Adds a row if it fits. Otherwise returns the name of the limit that left no room."""
        opening = "" if path in self._rows else f"\n{heading(path)}"
        if not self._rows:  # Cut the first row to fit, or it would never be delivered.
            room = min(self._characters, self._bytes * len(row) // len(row.encode()))
            row = one_line(row, max(room - len(opening.encode()) - 4, 24))
        added = f"{opening}\n{row}"
        if self._rows and len(added) > self._characters:
            return "max_characters"
        if self._rows and len(added.encode()) > self._bytes:
            return "max_bytes"
        self._characters -= len(added)
        self._bytes -= len(added.encode())
        self._rows.setdefault(path, []).append(row)
        return ""

    def render(self, later: int, older: int, minor: int, lowest_severity: int) -> str:
        if not self._rows:
            return "\n".join([*(f"{TAG} {note}" for note in self._notes), *self._warnings])
        lines = [self._header]
        for path, rows in self._rows.items():
            lines += [heading(path), *rows]
        omitted = "warning/hint/info" if lowest_severity == ERROR else "hint/info"
        counts = {
            f"({later} more to come next turn)": later,
            f"({older} more from before the edit)": older,
            f"({minor} {omitted} omitted)": minor,
        }
        lines += [line for line, count in counts.items() if count]
        return "\n".join([*lines, *(f"({note})" for note in self._notes), *self._warnings])
