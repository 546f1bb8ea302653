"""Finds the place that a query means: on its line, or where its symbol is defined."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from ....replay.model.events import Place
from ....replay.protocol.outline import VALUES, Item
from ....replay.render.locations import at
from ....replay.render.text import one_line, plural
from ...languages import refactoring_for
from ...workspace.imports import WORD
from .context import QueryContext
from .excerpts import import_lines
from .positions import Refusal, columns, locate_in_line

MAX_LISTED = 10
MAX_OUTLINES = 100

_QUALIFIER = re.compile(r"\.|::?")
_PARAMETERS = re.compile(r"(?<=\w)[(<].*")
# What stands before a name on a line that only uses it.
_BEFORE_A_USE = re.compile(
    r"(?<!self)(?<!this)\.$|^\s*(?:#(?!\s*define)|//|/?\*)|^[^{;]*=[^{;]*$|\([^){]*$"
    r"|(?:\b(?:return|await|new|yield|raise|throw|extends|implements|if|in|not|assert)|->)\s*$"
)
_ONLY_A_CALL = re.compile(r"\s*[\w$]+\(.*\)[;,]?\s*")


class Definition(NamedTuple):
    path: str
    place: Place
    item: Item
    name: str
    container: str

    def __str__(self) -> str:
        within = f" in {self.container}" if self.container else ""
        return one_line(f"{self.item.kind} {self.name}{within} ({at(self.path, self.place)})")


async def locate(context: QueryContext) -> Place:
    """The line and character that the query means. If it names no file, `context` gets one."""
    query, name = context.query, context.query.symbol or ""
    if query.line is not None:
        return locate_in_line(query, context.lines(context.path))
    found = await (_defined_in(context, query.path) if query.path else _defined_anywhere(context))
    found = [each for each in found if not _is_minor(each.item)] or found
    if len(found) == 1:
        context.path = found[0].path
        return found[0].place

    shown = f"`{one_line(name, 80)}`"
    if found:
        rows = [f"  {each}" for each in found[:MAX_LISTED]]
        rows += [f"  ({len(found) - MAX_LISTED} more)"] * (len(found) > MAX_LISTED)
        who, place = (query.path, "line") if query.path else ("The workspace", "file")
        advice = f"give the {place} too, or the container as in `Container.name`"
        raise Refusal("\n".join([f"{who} defines {shown} {len(found)} times; {advice}:", *rows]))
    if not query.path:
        raise Refusal(f"No file defines {shown}; give the file and line of a use.")
    lines = enumerate(context.lines(query.path), 1)
    uses = [str(number) for number, text in lines if name in text and columns(text, name)]
    hint = f"; it appears on line {', '.join(uses[:10])}: give the line too" if uses else ""
    raise Refusal(f"{query.path} does not define {shown}{hint}.")


def _is_minor(item: Item) -> bool:
    """A local, or a key of an object: a name means one only if nothing else has that name."""
    return item.is_local or bool(item.parent and item.parent.kind in VALUES)


async def _defined_anywhere(context: QueryContext) -> list[Definition]:
    """Reads the outlines of the files that may define the symbol: of code first, then of data.

    A server's own search passes over projects that it has not loaded, and cuts long lists short.
    """
    session, word = context.session, _QUALIFIER.split(context.query.symbol or "")[-1]
    for is_program in True, False:
        specs = [spec for spec in session.config.servers if spec.is_program is is_program]
        layouts = [await session.pool.layout(spec, session.config, [""]) for spec in specs]
        files = sorted({path for layout in layouts for path in layout})
        having = (await session.disk.mentions(files, [word])).get(word, [])
        likely = [path for path in having if _may_define(context.text(path), word)]
        for paths in likely, [path for path in having if path not in likely]:
            if len(paths) > MAX_OUTLINES:
                count = plural(len(paths), "file")
                raise Refusal(f"{count} may define `{one_line(word, 80)}`; give the file too.")
            if found := [each for path in paths for each in await _look_into(context, path)]:
                return found
    return []


async def _look_into(context: QueryContext, path: str) -> list[Definition]:
    """The file's definitions. Without any, it is closed again wherever it was not open."""
    instances = context.session.pool.serving(path, context.session.config)
    closed = [
        each for each in instances if not each.server or path not in each.server.documents.open
    ]
    if not (found := await _defined_in(context, path)):
        for server in filter(None, (instance.running for instance in closed)):
            server.documents.give_back(path)
    return found


def _may_define(text: str, word: str) -> bool:
    imports = import_lines(text)
    return any(
        not _BEFORE_A_USE.search(line[max(0, column - 200) : column - 1])
        for number, line in enumerate(text.split("\n"), 1)
        if word in line and number not in imports and not _ONLY_A_CALL.fullmatch(line)
        for column in columns(line, word)
    )


async def _defined_in(context: QueryContext, path: str) -> list[Definition]:
    name, (items, reply) = context.query.symbol or "", await context.outline(path)
    lines, imports = context.lines(path), import_lines(context.text(path))
    found: dict[object, Definition] = {}
    merges = refactoring_for(path).merges_overloads
    for item in items:
        if reply and (named := _spelling(item, name, PurePosixPath(path))):
            place = _first_place(lines, reply.place(path, item.symbol.target[1]), named[0])
            if place and place[0] not in imports:
                identity = (id(item.parent), item.kind) if merges else place
                found.setdefault(identity, Definition(path, place, item, *named))
    return sorted(found.values(), key=lambda each: each.place)


def _spelling(item: Item, name: str, path: PurePosixPath) -> tuple[str, str] | None:
    """If `name` means this item: how it is spelled there, and its container."""
    symbol = item.symbol
    if _QUALIFIER.split(name)[-1] not in symbol.name:
        return None
    # Some servers put the receiver or the parameters in a name: `(*T).Add`, `add(int)`.
    *owners, word = _QUALIFIER.split(_PARAMETERS.sub("", symbol.name))
    holder = "".join(owners[-1:]) or symbol.container_name
    holder = holder or (item.parent.symbol.name if item.parent else "")
    container = "".join(WORD.findall(_PARAMETERS.sub("", holder))[-1:])
    qualifiers = [container] if container else [path.stem, path.parent.name]
    if name in (symbol.name, word, *(f"{q}{dot}{word}" for q in qualifiers for dot in (".", "::"))):
        return name if name == symbol.name and "(" not in name else word, container
    return None


def _first_place(lines: list[str], start: Place, name: str) -> Place | None:
    """The first place of a name from `start` on: a flat outline gives where a definition begins."""
    places = (
        (number, column)
        for number, text in enumerate(lines[start[0] - 1 :], start[0])
        for column in columns(text, name)
    )
    return next((place for place in places if place >= start), None)
