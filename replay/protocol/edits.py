"""What servers would have changed, as one plan in people's lines and characters."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from msgspec import Struct

from ..model.events import Finished, Place, Replacement
from .excerpts import Found
from .positions import LINE_BREAK
from .shapes import CodeAction, DocumentChange, WorkspaceEdit, read_all


class Plan(Struct):
    """Files are edited or `created` under their present paths, and moved after that."""

    edits: dict[str, list[Replacement]] = {}
    created: list[str] = []
    moves: dict[str, str] = {}
    deleted: list[str] = []

    def add(self, steps: list[DocumentChange], found: Found, left: Collection[str] = ()) -> None:
        """Takes in one reply, but not its edits of the `left` files, nor any that it repeats."""
        origins: dict[str, str] = {}
        for step in steps:
            if step.kind == "rename":
                old, new = moved(origins, found.path(step.old_uri)), found.path(step.new_uri)
                self.moves[old], origins[new] = new, old
            elif step.kind == "create":
                self.created.append(found.path(step.uri))
            elif step.kind == "delete":
                self.deleted.append(found.path(step.uri))
            elif step.text_document and step.edits:
                path = moved(origins, found.path(step.text_document.uri))
                if path not in left:
                    self._add_edits(path, step, found)

    def _add_edits(self, path: str, step: DocumentChange, found: Found) -> None:
        known = set(edits := self.edits.setdefault(path, []))
        for edit in step.edits:
            start, end = found.place(path, edit.range.start), found.place(path, edit.range.end)
            if (replacement := Replacement(start, end, edit.new_text)) not in known:
                edits.append(replacement)


def read_plan(replies: list[Found], end: Finished) -> Plan:
    """The plan of a rename or a move."""
    plan, left = Plan(), {path for paths in end.left_out.values() for path in paths}
    for found in replies:
        for edit in read_all(found.result, WorkspaceEdit):
            plan.add(edit.steps, found, left)
    plan.edits |= {path: edits for path, edits in end.edits.items() if path not in left}
    plan.moves |= end.moves
    return plan


def plan_of_fix(action: CodeAction, found: Found, left: Collection[str] = ()) -> Plan:
    plan = Plan()
    plan.add(action.steps, found, left)
    return plan


def quick_fixes(replies: list[Found]) -> list[tuple[CodeAction, Found]]:
    """A reply is a list of fixes, or one resolved, which gives the listed one its edit."""
    actions: list[tuple[CodeAction, Found]] = []
    for found in replies:
        for action in read_all(found.result, CodeAction):
            if isinstance(found.result, list):
                actions.append((action, found))
                continue
            lazy = (each for each, _ in actions if each.title == action.title and not each.edit)
            next(lazy, action).edit = action.edit
    return [
        (action, found)
        for action, found in actions
        # Some servers offer refactorings whatever they were asked for.
        if not action.disabled and not (action.kind or "").startswith(("source", "refactor"))
        # A fallback's other fixes silence its own findings, which nobody is shown.
        if action.is_preferred or not found.reply.fallback
    ]


def fixes_titled(replies: list[Found], title: str) -> list[tuple[CodeAction, Found]]:
    """The different fixes that have this title or, if none has, a title that holds it."""
    fixes = quick_fixes(replies)
    exact = [fix for fix in fixes if fix[0].title.split() == title.split()]
    matching = exact or [fix for fix in fixes if title.lower() in fix[0].title.lower()]
    return list({repr(fix[0].steps): fix for fix in reversed(matching)}.values())[::-1]


def moved(moves: dict[str, str], path: str) -> str:
    """A path once these files and folders have moved."""
    for old, new in moves.items():
        if path == old or path.startswith(f"{old}/"):
            return new + path.removeprefix(old)
    return path


def in_order(edits: Iterable[Replacement]) -> list[Replacement]:
    """Insertions at one place keep the order that they came in."""
    return sorted(edits, key=lambda edit: (edit.start, edit.end))


def covers(edits: Iterable[Replacement], place: Place) -> bool:
    """Whether one of the edits replaces the character at a place."""
    return any(edit.start <= place < edit.end for edit in edits)


def is_among(edit: Replacement, edits: Iterable[Replacement]) -> bool:
    """Whether one of the edits replaces any of what this one does."""
    return any(other.start < edit.end and edit.start < other.end for other in edits)


def overlap(edits: Iterable[Replacement]) -> Place | None:
    """The first place that two edits would both change."""
    return next((b.start for a, b in pairwise(in_order(edits)) if b.start < a.end), None)


def edited(text: str, edits: Iterable[Replacement], first_line: int = 1) -> str:
    """The text with the edits made. A new line ends as the line that it is added to does."""
    breaks = list(LINE_BREAK.finditer(text))
    starts = [0, *(each.end() for each in breaks)]
    ends = [*(each.start() for each in breaks), len(text)]

    def offset(place: Place) -> int:
        index = place[0] - first_line
        return min(starts[index] + place[1] - 1, ends[index]) if index < len(starts) else len(text)

    pieces, done = [], 0
    for edit in in_order(edits):
        newline = breaks[min(edit.start[0] - first_line, len(breaks) - 1)][0] if breaks else "\n"
        pieces += [text[done : offset(edit.start)], LINE_BREAK.sub(newline, edit.text)]
        done = offset(edit.end)
    return "".join([*pieces, text[done:]])
