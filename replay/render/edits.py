"""A plan's edits: previewed with their whole lines, or summed up once they are made."""

from difflib import SequenceMatcher
from typing import NamedTuple

import msgspec

from ..model.events import Query, Replacement
from ..model.settings import RuleSettings
from ..protocol.edits import Plan, edited, in_order, moved
from ..protocol.excerpts import Excerpts
from .locations import at, clipped
from .paging import page
from .text import one_line, plural, some

MAX_HUNK_LINES = 12


class Hunk(NamedTuple):
    """Edits that share lines of one file."""

    path: str
    edits: list[Replacement]


def hunks(plan: Plan) -> list[Hunk]:
    found: list[Hunk] = []
    for path in sorted(plan.edits):
        for edit in in_order(plan.edits[path]):
            if found and found[-1].path == path and found[-1].edits[-1].end[0] >= edit.start[0]:
                found[-1].edits.append(edit)
            else:
                found.append(Hunk(path, [edit]))
    return found


def file_rows(plan: Plan) -> list[str]:
    rows = [f"create file {path}" for path in plan.created]
    rows += [f"move {old} → {new}" for old, new in plan.moves.items()]
    return [one_line(row) for row in (*rows, *(f"delete file {path}" for path in plan.deleted))]


def hunk_rows(hunk: Hunk, excerpts: Excerpts, limit: int) -> list[str]:
    """A row for each edit, and under them the lines that change, before and after."""
    rows = [_edit_row(hunk.path, edit, limit) for edit in hunk.edits]
    first, character = hunk.edits[0].start
    known = [excerpts.line(hunk.path, n) for n in range(first, hunk.edits[-1].end[0] + 1)]
    if len(before := [line for line in known if line is not None]) < len(known):
        return rows
    after = edited("\n".join(before), hunk.edits, first).split("\n")
    for kind, *bounds in SequenceMatcher(None, before, after).get_opcodes():
        sides = ("-", before[bounds[0] : bounds[1]]), ("+", after[bounds[2] : bounds[3]])
        for sign, lines in () if kind == "equal" else sides:
            shown = (clipped(line, character, limit) for line in lines[:MAX_HUNK_LINES])
            rows += [f"  {sign} {line}".rstrip() for line in shown]
            if (rest := len(lines) - MAX_HUNK_LINES) > 0:
                rows.append(f"  {sign} ({plural(rest, 'more line')})")
    return rows


def render_preview(plan: Plan, query: Query, excerpts: Excerpts, rules: RuleSettings) -> list[str]:
    every = hunks(plan)
    shown, notes = page([hunk.path for hunk in every], query.offset, rules.max_rows)
    size = f"{_count(plan)} in {plural(len(plan.edits), 'file')}"
    return [
        f"Preview of {size}. Nothing was changed.",
        *file_rows(plan),
        *(row for hunk in every[shown] for row in hunk_rows(hunk, excerpts, rules.max_preview)),
        *notes,
        *_kept_aliases(plan, query),
    ]


def render_applied(plan: Plan, query: Query) -> list[str]:
    done = [f"Moved {old} to {new}." for old, new in plan.moves.items()]
    done += [f"Created {path}." for path in plan.created]
    if paths := sorted(moved(plan.moves, path) for path in plan.edits):
        done.append(f"Made {_count(plan)} in {some(paths)}.")
    return [one_line(" ".join(done)), *_kept_aliases(plan, query)]


def _count(plan: Plan) -> str:
    return plural(sum(map(len, plan.edits.values())), "edit")


def _kept_aliases(plan: Plan, query: Query) -> list[str]:
    """TypeScript keeps the name under which a module exports what it renames."""
    kept = [
        at(hunk.path, edit.start)
        for hunk in (hunks(plan) if query.operation == "rename" else ())
        for edit in hunk.edits
        if edit.text.startswith(f"{query.new_name} as ")
    ]
    return [f"(Still exported under the old name at {some(kept)})"] if kept else []


def _edit_row(path: str, edit: Replacement, limit: int) -> str:
    span = f"{at(path, edit.start)}–{edit.end[0]}:{edit.end[1]}"
    if not (text := edit.text):
        return f"delete {span}"
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    preview = one_line(msgspec.json.encode(text).decode())
    if edit.start == edit.end:
        return f"insert {at(path, edit.start)} {preview}"
    return f"replace {span} with {preview}"
