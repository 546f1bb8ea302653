"""The list of quick fixes, each with its edits."""

import re
from collections.abc import Iterator

from ..model.settings import RuleSettings
from ..protocol.edits import plan_of_fix
from ..protocol.excerpts import Found
from ..protocol.shapes import CodeAction
from .edits import file_rows, hunk_rows, hunks
from .text import one_line

UNUSED_CAUTION = "(Unused may mean not wired up yet: check before removing it.)"
MAX_HUNKS = 20

_REMOVES = re.compile(r"\b(remove|delete)\b", re.IGNORECASE)
_UNUSED = re.compile(r"\bunused|\b(never|not) (read|used|accessed)", re.IGNORECASE)


def render_actions(actions: list[tuple[CodeAction, Found]], rules: RuleSettings) -> list[str]:
    distinct = {(fix[0].title, repr(fix[0].steps)): fix for fix in actions}.values()
    preferred = [fix for fix in distinct if fix[0].is_preferred]
    others = [fix for fix in distinct if not fix[0].is_preferred]
    shown = others[: rules.max_actions]

    lines = []
    for heading, group in (("## Preferred fixes", preferred), ("## Other fixes", shown)):
        if group:
            lines += [heading, *(line for fix in group for line in _action(*fix, rules))]
    if len(others) > len(shown):
        lines.append(f"({len(shown)} of {len(others)} other fixes shown)")
    if any(_removes_unused(action) for action, _ in preferred + shown):
        lines.append(UNUSED_CAUTION)
    return lines


def _removes_unused(action: CodeAction) -> bool:
    reasons = [action.title, *(str(each.message) for each in action.diagnostics or [])]
    return bool(_REMOVES.search(action.title)) and any(map(_UNUSED.search, reasons))


def _action(action: CodeAction, found: Found, rules: RuleSettings) -> Iterator[str]:
    kind = f" [{one_line(action.kind, 80)}]" if action.kind else ""
    yield f'  - "{one_line(action.title, rules.max_message)}"{kind}'
    rows = file_rows(plan := plan_of_fix(action, found))
    every = hunks(plan)
    for hunk in every[:MAX_HUNKS]:
        rows += hunk_rows(hunk, found.excerpts, rules.max_preview)
    if len(every) > MAX_HUNKS:
        rows.append(f"({MAX_HUNKS} of {len(every)} edits shown)")
    for row in rows or ["(a server command, with no edit to preview)"]:
        yield f"      {row}"
