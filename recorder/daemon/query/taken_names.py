"""Whether a rename's new name is in use where it would clash. Most servers do not check that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....replay.model.events import Place
from ....replay.protocol.edits import covers
from ....replay.protocol.outline import CALLABLES, TYPES, VALUES, Item
from ....replay.render.locations import at
from ....replay.render.text import one_line
from ...languages import refactoring_for
from ...lsp.server import Server
from .context import QueryContext
from .excerpts import import_lines
from .positions import Refusal, columns

# Of a file's uses of the new name, so many are looked up.
MAX_LOOKUPS = 50

_RECEIVER = re.compile(r"(\w*)(?:(?<!\.)\.|->|::)$")
# What stands around a keyword argument, and around a key.
_LABELS = (
    (re.compile(r"[(,]\s*$"), re.compile(r"=(?![=>])")),
    (re.compile(r"[{,]\s*$"), re.compile(r"\??:(?!:)")),
)
# What follows a name that an import brings in, and not a module's or one that gets an alias.
_AFTER_AN_IMPORTED = re.compile(r"\s*(?:[,;})#]|$|from\b)")


class _Extent(NamedTuple):
    start: Place = (0, 0)
    end: Place = (2**31, 0)

    def holds(self, place: Place) -> bool:
        return self.start <= place <= self.end


class _Use(NamedTuple):
    """A name in the text. `receiver` is None unless it is a member of what stands before it."""

    place: Place
    receiver: str | None
    is_label: bool
    # What it declares, if the outline has that.
    item: Item | None

    @property
    def is_variable(self) -> bool:
        """Whether it is looked up in the scopes around it."""
        is_member = self.item and self.item.parent and self.item.parent.kind in TYPES
        return self.receiver is None and not self.is_label and not is_member


async def require_free(context: QueryContext, server: Server, old: str, new: str) -> None:
    """Raises `Refusal` if the new name is reserved, or would be confused with another."""
    refactoring, shown = refactoring_for(context.path), f"`{one_line(new, 80)}`"
    is_reserved = new in refactoring.reserved
    for path, edits in context.navigation().plan().edits.items():
        if path not in context.session.disk.tree.files or not server.spec.covers(path):
            continue
        if is_reserved or columns(context.text(path), new):
            file = _File(context, path, (await context.outline(path))[0])
            renamed = [use for use in file.uses(old) if covers(edits, use.place)]
            may_be_reserved = refactoring.members_may_be_reserved
            if is_reserved and not (may_be_reserved and not any(u.is_variable for u in renamed)):
                raise Refusal(f"{shown} is a reserved word.")
            others = [use for use in file.uses(new) if not covers(edits, use.place)]
            clash = file.beside(renamed, others) or await file.captured(server, renamed, others)
            if clash:
                raise Refusal(f"The name {shown} is taken: see {at(path, clash.place)}.")


class _File:
    def __init__(self, context: QueryContext, path: str, items: list[Item]) -> None:
        self._context = context
        self._path = path
        self._items = items
        self._lines = context.lines(path)
        self._imports = import_lines(context.text(path))

    def uses(self, name: str) -> Iterator[_Use]:
        """Every place of the name as a word, in comments and strings too."""
        declared = {
            item.symbol.target[1].line + 1: item for item in self._items if item.symbol.name == name
        }
        for number, line in enumerate(self._lines, 1):
            for column in columns(line, name) if name in line else ():
                before = f"{self._lines[number - 2] if number > 1 else ''}\n{line[: column - 1]}"
                before, after = before[-200:], line[column - 1 + len(name) :]
                receiver = found[1] if (found := _RECEIVER.search(before)) else None
                is_label = any(a.search(before) and b.match(after) for a, b in _LABELS)
                if number in self._imports:
                    receiver, is_label = None, not _AFTER_AN_IMPORTED.match(after)
                yield _Use((number, column), receiver, is_label, declared.pop(number, None))

    def beside(self, renamed: list[_Use], others: list[_Use]) -> _Use | None:
        """A declaration beside a renamed one, or a member of the same object."""
        holders = {holder for use in renamed if (holder := self._holder(use)) is not None}
        return next((use for use in others if self._holder(use) in holders), None)

    async def captured(
        self, server: Server, renamed: list[_Use], others: list[_Use]
    ) -> _Use | None:
        """A variable that would hide the renamed one, or be hidden by it."""
        places = [use.place for use in renamed if use.is_variable]
        reach = self._scope(renamed)
        near = [use for use in others if places and use.is_variable and reach.holds(use.place)]
        for use in near[:MAX_LOOKUPS]:
            for scope in await self._scopes_of(server, use, others):
                if any(map(scope.holds, places)):
                    return use
        return None

    async def _scopes_of(self, server: Server, use: _Use, uses: list[_Use]) -> list[_Extent]:
        """Where what a use means can be seen: nowhere for a word in a comment or a string."""
        context, path = self._context, self._path
        if use.place[0] in self._imports:
            return [self._scope([use])]
        return [
            self._scope([each for each in uses if (path, each.place) == definition])
            for definition in await context.definitions(server, path, use.place)
        ]

    def _holder(self, use: _Use) -> str | None:
        """The name of what declares it, or of the type in which `self` or `this` has it."""
        if use.receiver in ("self", "this"):
            around = (i for i in self._items if i.kind in TYPES and _extent(i).holds(use.place))
            return next((item.symbol.name for item in around), None)
        if use.item is None or use.item.is_local:
            return None
        return use.item.parent.symbol.name if use.item.parent else ""

    def _scope(self, uses: list[_Use]) -> _Extent:
        """The innermost function that holds all the variables and is none of them, or the file."""
        places = [use.place for use in uses if use.is_variable] or [use.place for use in uses]
        around = (
            _extent(item)
            for item in self._items
            if item.kind in CALLABLES | VALUES and not any(item is use.item for use in uses)
        )
        return max((e for e in around if places and all(map(e.holds, places))), default=_Extent())


def _extent(item: Item) -> _Extent:
    span = item.symbol.extent
    return _Extent(*((each.line + 1, each.character + 1) for each in (span.start, span.end)))
