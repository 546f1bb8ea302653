"""Quick fixes, shown and never applied."""

import re
from collections.abc import Iterator

import msgspec

from ..model.settings import RuleSettings
from ..protocol.shapes import CodeAction, DocumentChange, TextEdit
from .locations import Locations
from .text import one_line

UNUSED_CAUTION = "(Unused may mean not wired up yet: check before removing it.)"
MAX_EDITS = 20

_REMOVES = re.compile(r"\b(remove|delete)\b", re.IGNORECASE)
_UNUSED = re.compile(r"\bunused|\b(never|not) (read|used|accessed)", re.IGNORECASE)


def render_actions(actions: list[tuple[CodeAction, Locations]], rules: RuleSettings) -> list[str]:
    preferred: dict[tuple[str, ...], CodeAction] = {}
    others: dict[tuple[str, ...], CodeAction] = {}
    for action, locations in actions:
        # Some servers offer refactorings whatever they were asked for.
        if not action.disabled and not (action.kind or "").startswith(("source", "refactor")):
            group = preferred if action.is_preferred else others
            group[tuple(_action(action, locations, rules))] = action
    shown = dict(list(others.items())[: rules.max_actions])

    lines = []
    for heading, group in (("## Preferred fixes", preferred), ("## Other fixes", shown)):
        if group:
            lines += [heading, *(line for rows in group for line in rows)]
    if len(others) > len(shown):
        lines.append(f"({len(shown)} of {len(others)} other fixes shown)")
    if any(map(_removes_unused, (preferred | shown).values())):
        lines.append(UNUSED_CAUTION)
    return lines


def _removes_unused(action: CodeAction) -> bool:
    reasons = [action.title, *(str(each.message) for each in action.diagnostics or [])]
    return bool(_REMOVES.search(action.title)) and any(map(_UNUSED.search, reasons))


def _action(action: CodeAction, locations: Locations, rules: RuleSettings) -> Iterator[str]:
    kind = f" [{one_line(action.kind, 80)}]" if action.kind else ""
    yield f'  - "{one_line(action.title, rules.max_message)}"{kind}'
    rows = [row for step in action.steps for row in _step(step, locations, rules)]
    if len(rows) > MAX_EDITS:
        rows[MAX_EDITS:] = [f"({MAX_EDITS} of {len(rows)} edits shown)"]
    for row in rows or ["(a server command, with no edit to preview)"]:
        yield f"      {row}"


def _step(step: DocumentChange, locations: Locations, rules: RuleSettings) -> list[str]:
    if step.text_document:
        return [_edit(step.text_document.uri, edit, locations, rules) for edit in step.edits]
    paths = [locations.path(uri) for uri in (step.uri, step.old_uri, step.new_uri) if uri]
    return [one_line(f"{step.kind} file {' → '.join(paths)}")]


def _edit(uri: str, edit: TextEdit, locations: Locations, rules: RuleSettings) -> str:
    start = locations.location(uri, edit.range.start)
    span = f"{start}–{locations.position(locations.path(uri), edit.range.end)}"
    text = edit.new_text
    if not text:
        return f"delete {span}"
    if len(text) > rules.max_preview:
        text = text[: rules.max_preview - 1] + "…"
    preview = one_line(msgspec.json.encode(text).decode())
    if edit.range.start == edit.range.end:
        return f"insert {start} {preview}"
    return f"replace {span} with {preview}"
