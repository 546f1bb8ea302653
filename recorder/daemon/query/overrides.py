"""The members that must keep one name: each that overrides a renamed one, or is overridden."""

import re
from typing import NamedTuple

from ....replay.model.events import Json, Place
from ....replay.model.operations import OPERATIONS
from ....replay.protocol.edits import covers
from ....replay.protocol.shapes import Symbol, listed, read_all
from .context import QueryContext
from .positions import columns
from .servers import servers_for

_SUPERTYPES = OPERATIONS["supertypes"]

# A class, by its file and line.
_Class = tuple[str, int]


class Member(NamedTuple):
    path: str
    place: Place
    class_place: Place


async def overrides_to_rename(context: QueryContext, name: str, paths: list[str]) -> list[Member]:
    """Those in these files that the plan so far leaves behind."""
    edits, word = context.navigation().plan().edits, re.escape(name)
    declaration = re.compile(rf"\bdef\s+{word}\b|^[ \t]+{word}(?: =|:)", re.MULTILINE)
    paths = [path for path in paths if declaration.search(context.text(path))]

    def is_renamed(member: Member) -> bool:
        return covers(edits.get(member.path, ()), member.place)

    members = await _members(context, name, [path for path in paths if path in edits])
    if not (family := [*filter(is_renamed, members)]):
        return []
    members += await _members(context, name, [path for path in paths if path not in edits])
    if len(members) == len(family):
        return []
    declaring = {(each.path, each.class_place[0]) for each in members}
    lineages = {each: await _lineage(context, each) & declaring for each in members}
    for relative in family:
        family += [m for m in members if m not in family and lineages[m] & lineages[relative]]
    return [each for each in family if not is_renamed(each)]


async def _members(context: QueryContext, name: str, paths: list[str]) -> list[Member]:
    members = []
    for path in paths:
        (items, reply), lines = await context.outline(path), context.lines(path)
        for item in items:
            if reply and item.symbol.name == name and item.parent and item.parent.kind == "Class":
                place, holder = (reply.place(path, i.symbol.target[1]) for i in (item, item.parent))
                if place[1] in columns(lines[place[0] - 1], name):
                    members.append(Member(path, place, holder))
    return members


async def _lineage(context: QueryContext, member: Member) -> set[_Class]:
    """A member's class, and all that it inherits from."""
    path, session = member.path, context.session
    lineage = {(path, member.class_place[0])}
    for server in (await servers_for(session, context.checks, path, _SUPERTYPES.capability))[:1]:
        params = context.about(server, path, member.class_place)
        prepared = await context.peek(server, _SUPERTYPES.prepare, path, params)
        todo: list[Json] = [*listed(prepared.result)]
        for item in todo:
            found = await context.peek(server, _SUPERTYPES.method, path, {"item": item})
            for raw, base in zip(listed(found.result), read_all(found.result, Symbol), strict=True):
                file = found.path(base.target[0])
                if (each := (file, found.line_number(file, base.target[1]))) not in lineage:
                    lineage.add(each)
                    todo += [raw] * (file in session.disk.tree.files)
    return lineage
