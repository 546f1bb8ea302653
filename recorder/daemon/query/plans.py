"""What a rename, a move or a fix may touch, and the files that it leaves as they are."""

import asyncio
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from ....replay.model.events import Place, Replacement
from ....replay.model.paths import holds
from ....replay.protocol.edits import moved, overlap
from ....replay.protocol.positions import LINE_BREAK
from ....replay.protocol.uris import is_inside, relative
from ....replay.render.locations import at
from ...client.places import real_path
from ...lsp.client import Excluded
from ...lsp.refactoring import Splice
from ...lsp.server import Server
from ...lsp.spec import ServerSpec
from ...workspace.disk import Disk
from ...workspace.sources import read_if_possible
from ...workspace.tree import MARKS_OF_GENERATED_FOLDERS, NEVER_WATCHED
from .context import QueryContext
from .excerpts import import_lines
from .positions import Refusal, columns

IGNORED = "git ignores it"
# So many ignored files are looked through for the name, to list them.
MAX_IGNORED = 2000
# Of a file's uses of the name, so many are traced to see whether it comes from one of those.
MAX_LOOKUPS = 3


def replacements(text: str, splices: Iterable[Splice]) -> list[Replacement]:
    starts = [0, *(each.end() for each in LINE_BREAK.finditer(text))]

    def place(offset: int) -> Place:
        return (line := bisect_right(starts, offset)), offset - starts[line - 1] + 1

    return [Replacement(place(start), place(end), new) for start, end, new in splices]


async def settle_plan(context: QueryContext) -> None:
    """Leaves out the files that are not ours to change. Raises `Refusal` for a bad plan."""
    await asyncio.shield(context.session.disk.scanned)
    plan = context.navigation().plan()
    for path in sorted(plan.edits.keys() - plan.created):
        if cause := await _why_left(context, path):
            context.leave_out(cause, path)
    if context.query.operation != "moveFile":
        for cause in (cause for cause, paths in context.left_out.items() if context.path in paths):
            raise Refusal(f"{context.path} is not to be changed: {cause}.")
    if context.sought:
        await _list_unsearched(context, {*plan.edits, *plan.moves})

    plan = context.navigation().plan()
    await require_movable(context, plan.moves)
    await _require_free(context, plan.created)
    _list_broken_links(context, plan.moves)
    for path in plan.deleted:
        if not any(holds(path, old) and path != old for old in plan.moves):
            raise Refusal(f"It would delete {path}, and lsptape deletes no file.")
    for path, edits in plan.edits.items():
        if place := overlap(edits):
            raise Refusal(f"The servers' edits disagree at {at(path, place)}.")


async def require_movable(context: QueryContext, moves: dict[str, str]) -> None:
    files = context.session.disk.tree.files
    for old, new in moves.items():
        if old not in files and not any(holds(old, path) for path in files if is_inside(old)):
            cause = await _why_unlisted(context, old) or "it holds none of the workspace's files"
            raise Refusal(f"{old} cannot be moved: {cause}.")
        if new != old and holds(old, new):
            raise Refusal(f"{old} cannot be moved into itself.")
    await _require_free(context, list(moves.values()))


async def _require_free(context: QueryContext, paths: list[str]) -> None:
    for path in paths:
        if os.path.lexists(os.path.join(context.session.disk.root, path)):
            raise Refusal(f"The path {path} is taken.")
        if cause := await _why_unlisted(context, path):
            raise Refusal(f"Nothing can be put at {path}: {cause}.")


def _list_broken_links(context: QueryContext, moves: dict[str, str]) -> None:
    root = context.session.disk.root
    for link in sorted(context.session.disk.tree.links) if moves else ():
        with suppress(OSError):
            target = os.readlink(os.path.join(root, link))
            before, after = (
                relative(root, os.path.normpath(os.path.join(root, each, "..", target)))
                for each in (link, moved(moves, link))
            )
            if after != moved(moves, before):
                context.leave_out("the move breaks this link", link)


async def _why_unlisted(context: QueryContext, path: str) -> str | None:
    """Why a path, which need not exist, is none of the workspace's own."""
    root = context.session.disk.root
    if not is_inside(real := relative(root, real_path(os.path.join(root, path)))) or ":/" in path:
        return "it is outside the workspace"
    if real != path:
        return "it is a link"
    if await asyncio.to_thread(context.ignored, [path]):
        return IGNORED
    return "it is not among the sources" if NEVER_WATCHED.intersection(path.split("/")) else None


async def _why_left(context: QueryContext, path: str) -> str | None:
    session = context.session
    if path not in session.disk.tree.files:
        return await _why_unlisted(context, path) or "it is not among the sources"
    for instance in session.pool.serving(path, session.config):
        server = instance.running
        if server and not (server.spec.independent or server.checker.omits(path)):
            try:
                await server.checker.project_of(path, context.text(path))
            except Excluded as cause:
                return str(cause)
    return None


async def _list_unsearched(context: QueryContext, changed: set[str]) -> None:
    """Lists the files that have the name, and that no server looked at."""
    session, name, is_move = context.session, context.sought, context.query.operation == "moveFile"
    for spec in (each for each in session.config.covering(context.path) if not each.independent):
        ignored = await asyncio.to_thread(_ignored_with, session.disk, spec, name, is_move)
        for path in ignored:
            context.leave_out(IGNORED, path)
        unread = [
            p for p in session.disk.tree.files if p.endswith(spec.unread) and not spec.covers(p)
        ]
        for path in sorted((await session.disk.mentions(unread, [name])).get(name, [])):
            context.leave_out(f"the {spec.name} server is not asked about such files", path)
        layout = await session.pool.layout(spec, session.config, [context.path])
        unchanged = layout.keys() - changed
        for path in sorted((await session.disk.mentions(unchanged, [name])).get(name, [])):
            server = layout[path].instance.running
            lines = context.lines(path)
            numbers = (
                sorted(import_lines(context.text(path))) if is_move else range(1, len(lines) + 1)
            )
            uses = [(n, column) for n in numbers for column in columns(lines[n - 1], name)]
            if not (server and uses) or server.checker.omits(path):
                continue
            cause = await server.checker.passes_over(path, context.text(path))
            if cause := cause or await _why_built(context, server, path, uses, ignored):
                context.leave_out(cause, path)


async def _why_built(
    context: QueryContext, server: Server, path: str, uses: list[Place], ignored: list[str]
) -> str:
    """A package may see its sibling only through a build, which no edit reaches across."""
    for use in uses[:MAX_LOOKUPS] if ignored else ():
        for file, _ in await context.definitions(server, path, use):
            if file in ignored:
                return f"it gets the name from {file}, which git ignores"
    return ""


def _ignored_with(disk: Disk, spec: ServerSpec, name: str, in_path: bool) -> list[str]:
    paths = filter(spec.covers, islice(_below(disk.root, [*disk.tree.ignored]), MAX_IGNORED))
    texts = ((path, read_if_possible(disk.root, path) or "") for path in paths)
    having = ((path, f"{path} {text}" if in_path else text) for path, text in texts)
    return sorted(path for path, text in having if name in text and columns(text, name))


def _below(root: str, paths: list[str]) -> Iterator[str]:
    """These files, and those in these folders, unless they are installed, cached or a checkout."""
    for path in sorted(paths):
        yield path
        for folder, folders, files in os.walk(os.path.join(root, path)):
            if {".git", *MARKS_OF_GENERATED_FOLDERS}.intersection([*folders, *files]):
                folders.clear()
                continue
            folders[:] = [name for name in folders if name not in NEVER_WATCHED]
            yield from (relative(root, os.path.join(folder, name)) for name in files)
