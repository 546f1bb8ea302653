"""The `[DIAGNOSTICS]` block of both channels."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ..model.diagnostic import ERROR, SEVERITY_NAMES, Diagnostic, Verdict
from ..model.settings import RuleSettings
from .places import Files, listed
from .text import abridged, one_line, plural, some

TAG = "[DIAGNOSTICS]"
EDIT_HEADER = f"{TAG} Problems after your edit. Fix any that it caused before going on."
TURN_HEADER = f"{TAG} Problems found since your last step. Do not ignore real errors."
STOP_HEADER = f"{TAG} Your edits introduced these errors. Fix them before you stop."

MAX_WARNINGS = 2
# Kept free for the counts, which are known only once the rows are chosen.
_FOOTER_ROOM = 120
# A row with more characters than this gives its places more briefly.
_ROW_ROOM = 1300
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
    start = f"{SEVERITY_NAMES[diagnostic.severity]} ({diagnostic.line}:{diagnostic.character})"
    return f"  {start} {_statement(diagnostic, rules)}{_mark(old)}"


def shared_row(diagnostic: Diagnostic, rules: RuleSettings, old: bool, files: Files) -> str:
    """The one row of a diagnostic that stands in several places. It is under no file's heading."""
    start = f"{SEVERITY_NAMES[diagnostic.severity]} {_statement(diagnostic, rules)} at "
    return f"{start}{listed(files, _ROW_ROOM - len(start))}{_mark(old)}"


def summary_row(severity: int, files: Files) -> str:
    """Names the files of diagnostics that get no row."""
    return f"More {SEVERITY_NAMES[severity].lower()}s at {listed(files, _ROW_ROOM)}"


def _statement(diagnostic: Diagnostic, rules: RuleSettings) -> str:
    code = f" {one_line(diagnostic.code, 80)}" if diagnostic.code else ""
    message = abridged(diagnostic.message, rules.max_message)
    return f"[{one_line(diagnostic.source, 80)}]{code}: {message}"


def _mark(old: bool) -> str:
    return " (already there)" if old else ""


def heading(path: str) -> str:
    return f"## {one_line(path)}"


def unchecked_notes(
    causes: Causes, skipped: list[str], bulk: int, rules: RuleSettings, briefly: bool
) -> list[str]:
    files, notes = _with_causes(causes), []
    if not briefly:
        files += [f"{path} (over {plural(rules.max_files, 'file')})" for path in skipped]
    elif skipped:
        files.append(f"{len(skipped)} of the changed files")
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
        # Each file's heading and rows, by its path; each other row, by its number.
        self._sections: dict[str | int, list[str]] = {}
        fixed = "()\n".join([header, *self._notes, *self._warnings])
        self._characters = rules.max_characters - len(fixed) - _FOOTER_ROOM
        self._bytes = rules.max_bytes - len(fixed.encode()) - _FOOTER_ROOM

    def add(self, path: str, row: str) -> str:
        """Adds a file's row if it fits. Otherwise names the limit that left no room."""
        opening = [] if path in self._sections else [heading(path)]
        return self._add(path, opening, row)

    def add_files(self, word: Callable[[Files], str], files: Files) -> tuple[int, str]:
        """Adds a row about as many of the files as fit. Gives their number, and the limit met."""
        count, limit = len(files), self._limit(word(files))
        if limit:
            # No file takes under a character, so more than the room cannot fit.
            counts = range(1, min(count, self._characters))
            count = bisect_left(counts, True, key=lambda n: bool(self._limit(word(files[:n]))))
        if count or not self._sections:
            self._add(len(self._sections), [], word(files[: (count := count or 1)]))
        return count, limit

    @contextmanager
    def reserving(self, wanted: int) -> Iterator[None]:
        """Keeps that many characters free meanwhile, but at most two thirds of the room."""
        share = min(wanted / max(self._characters, 1), 2 / 3)
        characters, size = int(self._characters * share), int(self._bytes * share)
        self._take(characters, size)
        yield
        self._take(-characters, -size)

    def _add(self, section: str | int, opening: list[str], row: str) -> str:
        if not self._sections:  # Cut the first row to fit, or it would never be delivered.
            room = min(self._characters, self._bytes * len(row) // len(row.encode()))
            if self._limit("\n".join([*opening, row])):
                row = abridged(row, max(room - len("".join(opening).encode()) - 5, 24))
        elif limit := self._limit("\n".join([*opening, row])):
            return limit
        added = "\n".join(["", *opening, row])
        self._take(len(added), len(added.encode()))
        self._sections.setdefault(section, opening).append(row)
        return ""

    def _limit(self, lines: str) -> str:
        if len(lines) >= self._characters:
            return "max_characters"
        return "max_bytes" if len(lines.encode()) >= self._bytes else ""

    def _take(self, characters: int, size: int) -> None:
        self._characters -= characters
        self._bytes -= size

    def render(self, later: int, older: int, minor: int, lowest_severity: int) -> str:
        if not self._sections:
            return "\n".join([*(f"{TAG} {note}" for note in self._notes), *self._warnings])
        lines = [self._header, *(line for section in self._sections.values() for line in section)]
        omitted = "warning/hint/info" if lowest_severity == ERROR else "hint/info"
        counts = {
            f"({later} more to come next turn)": later,
            f"({older} more from before the edit)": older,
            f"({minor} {omitted} omitted)": minor,
        }
        lines += [line for line, count in counts.items() if count]
        return "\n".join([*lines, *(f"({note})" for note in self._notes), *self._warnings])
