"""Asks for the edits that follow a file or a folder to its new path."""

import asyncio
import posixpath
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

from ....replay.model.events import Json
from ....replay.model.file_names import extension, is_code
from ....replay.model.paths import holds
from ....replay.protocol.edits import is_among
from ....replay.render.locations import at
from ...languages import refactoring_for
from ...lsp.client import ServerRefusal
from ...lsp.refactoring import CannotMove, Move, Splice
from ...lsp.server import Server
from ...lsp.spec import ServerSpec
from ...servers import advice
from .context import QueryContext
from .plans import replacements, require_movable
from .positions import Refusal
from .projects import search_other_projects


async def ask_for_move(context: QueryContext) -> None:
    session, old, new = context.session, context.path, context.query.new_name or ""
    await asyncio.shield(session.disk.scanned)
    await require_movable(context, {old: new})
    move = Move(session.disk.root, session.disk.tree.files, old, new)
    moving = [path for path in move.files if holds(old, path)]
    languages = {}
    for spec in (each for each in session.config.servers if each.is_program):
        if anchor := await _anchor(context, spec, moving):
            languages[anchor] = spec
    try:
        _require_whole_languages(context, move, moving)
        if not languages:
            _refuse_unserved(context, moving[0])
        context.moves = {old: new}
        for context.path, spec in languages.items():
            await _follow(context, spec, move, moving)
    except CannotMove as error:
        raise Refusal(f"{old} cannot be moved to {new}: {error}.") from None


async def _anchor(context: QueryContext, spec: ServerSpec, moving: list[str]) -> str | None:
    """A file of the language that the move concerns: one that moves, or imports one that does."""
    if own := [path for path in moving if spec.covers(path) and not spec.sources.configures(path)]:
        return min(own)
    imported = [path for path in moving if path.endswith(spec.imported) and not is_code(path)]
    index = await context.session.disk.index.load(spec.sources) if imported else None
    return min(
        (p for path in imported if index for p in index.direct_importers(path)), default=None
    )


def _require_whole_languages(context: QueryContext, move: Move, moving: list[str]) -> None:
    """Refuses what would take code out of its language, or leave its importers behind."""
    config = context.session.config
    for path in moving:
        if any(
            posixpath.basename(path) in spec.markers for spec in config.servers if spec.is_program
        ):
            raise CannotMove(f"{path} sets up a project, and no server follows that")
        lacks_server = any(spec.covers(path) and spec.is_program for spec in config.missing)
        if lacks_server and not config.covering(path):
            raise Refusal(advice.no_server(config, path))
    kind = extension(move.old) if move.old in move.files else ""
    if kind and not all(spec.covers(move.new) for spec in config.covering(move.old)):
        raise CannotMove(f"give the whole new path of this {kind} file")


def _refuse_unserved(context: QueryContext, path: str) -> None:
    config = context.session.config
    if names := [spec.name for spec in config.covering(path)]:
        raise Refusal(f"The {' or '.join(names)} server does not offer moveFile.")
    raise Refusal(advice.no_server(config, path))


async def _follow(context: QueryContext, spec: ServerSpec, move: Move, moving: list[str]) -> None:
    disk, refactoring = context.session.disk, refactoring_for(context.path)
    context.moves |= await asyncio.to_thread(refactoring.companions, move)
    old = PurePosixPath(move.old)
    stem = old.name.partition(".")[0] if move.old in move.files else old.name
    name = old.parent.name if stem in spec.imports.package_stems else stem
    if spec.imports.folder_is_package and move.old in move.files:
        name = old.parent.name
    context.sought = name

    if refactoring.asks_about_moves:
        server = (await context.servers())[0]
        method = context.operation.method

        def params(server: Server) -> Json:
            uris = map(server.documents.uri, (move.old, move.new))
            return {"files": [dict(zip(("oldUri", "newUri"), uris, strict=True))]}

        async def search(other: Server) -> None:
            try:
                await context.ask(other, method, params(other))
            except ServerRefusal:
                if other is server:  # To any other, it is a library's file.
                    raise

        await search(server)
        await search_other_projects(context, [server], name, search, also=moving)

    files = await context.session.pool.layout(spec, context.session.config, [context.path])
    users = {*(await disk.mentions(files, [name])).get(name, []), *files.keys() & moving}
    for path, splices in (await asyncio.to_thread(refactoring.follow, move, users)).items():
        context.edits[path] = replacements(context.text(path), splices)
    users.update(files.keys() & context.moves, filter(spec.sources.configures, move.files))
    strings = await asyncio.to_thread(lambda: [*refactoring.in_strings(move, sorted(users))])
    _follow_in_strings(context, strings)


def _follow_in_strings(context: QueryContext, strings: list[tuple[str, Splice]]) -> None:
    planned = context.navigation().plan().edits
    for path, group in groupby(strings, key=itemgetter(0)):
        edits = planned.get(path, [])
        for string in replacements(context.text(path), map(itemgetter(1), group)):
            if is_among(string, edits):
                continue
            if string.text:
                context.edits[path] = edits = [*edits, string]
            else:
                context.leave_out("a string names what moves", at(path, string.start))
