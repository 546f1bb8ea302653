"""The requests of one query, and the facts about the disk that its output will need."""

import asyncio
import os
import time
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ....replay.model.events import Finished, Json, Place, Query, Replacement, ReplyId
from ....replay.model.operations import OPERATIONS
from ....replay.protocol.cited_lines import cited_lines
from ....replay.protocol.excerpts import Found
from ....replay.protocol.outline import Item, read_outline
from ....replay.protocol.positions import split_lines, to_units, without_bom
from ....replay.protocol.separators import Breaks, counting, separators
from ....replay.protocol.shapes import Position
from ....replay.protocol.uris import is_inside, to_path
from ....replay.render.navigation import Navigation, render_navigation
from ...lsp.client import Response
from ...lsp.server import Server
from ...workspace import git
from ...workspace.checkouts import worktrees_of
from ..checks import Checks
from ..session import LiveSession
from .excerpts import DiskExcerpts
from .positions import Refusal
from .servers import servers_for

_OUTLINE, _DEFINITION = OPERATIONS["documentSymbol"], OPERATIONS["goToDefinition"]
# A question waits so long for a server's work to end. An edit must miss nothing, and waits longer.
BUSY_SECONDS = 2
DISOWNED_SECONDS = 0.02


class QueryContext:
    """`path` is the file that is being asked about: at first the query's own, if it has one."""

    def __init__(self, session: LiveSession, checks: Checks, query: Query) -> None:
        self.session = session
        self.checks = checks
        self.query = query
        self.operation = OPERATIONS[query.operation]
        self.path = query.path or ""
        self.found: list[Found] = []
        # For `finished`.
        self.left_out: dict[str, list[str]] = {}
        self.edits: dict[str, list[Replacement]] = {}
        self.moves: dict[str, str] = {}
        # The name that other files were searched for, and why that search is not whole.
        self.sought = ""
        self.failures: list[str] = []
        self.indexing = False
        self._excerpts = DiskExcerpts(session.disk)
        self._cited: dict[str, None] = {}

    def text(self, path: str) -> str:
        return self.session.disk.text(path) or ""

    def lines(self, path: str) -> list[str]:
        return split_lines(without_bom(self.text(path)))

    async def servers(self) -> list[Server]:
        """Those that offer the operation for the file. Raises `Refusal` if none does."""
        session, path = self.session, self.path
        servers = await servers_for(session, self.checks, path, self.operation.capability)
        instances = session.pool.serving(path, session.config)
        self.failures += [f"{i.label} failed: {i.last_failure}" for i in instances if not i.running]
        if servers:
            return servers
        labels = [instance.label for instance in instances]
        who = f"The {' or '.join(labels)} server does not" if labels else "No server here can"
        raise Refusal(f"{who} offer {self.query.operation}.")

    def about(self, server: Server, path: str, place: Place | None = None) -> Json:
        """The parameters that name a file, or a place in it."""
        document = {"textDocument": {"uri": server.documents.uri(path)}}
        return document | ({"position": self.position(server, path, place)} if place else {})

    def position(self, server: Server, path: str, place: Place) -> Json:
        units = to_units(self.lines(path)[place[0] - 1], place[1], server.encoding)
        position = counting(self.breaks(server, path), Position(place[0] - 1, units))
        return {"line": position.line, "character": position.character}

    def breaks(self, server: Server, path: str) -> Breaks:
        """Where the server ends a line of a file, and the protocol does not."""
        wide = self.session.disk.non_ascii_lines(path) if server.checker.counts_separators else {}
        return [(n - 1, units) for n, line in wide.items() for _, units in separators(line)]

    async def request(self, server: Server, method: str, params: Any) -> Response:
        """A server at work may leave things out, so it is asked again once idle, or time is up."""
        seconds = self.session.state.rules.request_timeout_ms / 1000
        patience = seconds if self.operation.edits else 0 if self.indexing else BUSY_SECONDS
        deadline = time.monotonic() + patience
        while True:
            if (left := deadline - time.monotonic()) > 0:
                await server.until(lambda: not server.is_loading, left)
            was_indexing = server.capabilities.indexing
            with server.urgently():
                response = await server.client.request(method, params, self.session.tape, seconds)
            if server.checker.disowns(response):
                await asyncio.sleep(DISOWNED_SECONDS)
                continue
            is_partial = was_indexing or server.is_loading
            if not is_partial or time.monotonic() >= deadline:
                self.indexing |= is_partial
                return response

    def cite(self, server: Server, response: Response) -> Found:
        """Makes the reply part of the output."""
        found, paths = self._read(server, response, self.path, self._excerpts)
        self.found.append(found)
        self._cited |= dict.fromkeys(paths)
        return found

    async def ask(self, server: Server, method: str, params: Any) -> Any:
        return self.cite(server, await self.request(server, method, params)).result

    async def peek(self, server: Server, method: str, path: str, params: Json) -> Found:
        """Asks what is no part of the output: on the session's tape only if the file is."""
        client, seconds = server.client, self.session.state.rules.request_timeout_ms / 1000
        tape = self.session.tape if self.session.tracks(path) else client.own
        with server.urgently(), server.documents.borrowed(path, self.text(path)):
            response = await client.request(method, params, tape, seconds)
            return self._read(server, response, path, DiskExcerpts(self.session.disk))[0]

    async def outline(self, path: str) -> tuple[list[Item], Found | None]:
        """A file's symbols, by the first server that has any."""
        for server in await servers_for(self.session, self.checks, path, _OUTLINE.capability):
            found = await self.peek(server, _OUTLINE.method, path, self.about(server, path))
            if found.result:
                return read_outline(found.result), found
        return [], None

    async def definitions(self, server: Server, path: str, place: Place) -> list[tuple[str, Place]]:
        if not server.capabilities.offers(_DEFINITION.capability):
            return []
        params = self.about(server, path, place)
        return (await self.peek(server, _DEFINITION.method, path, params)).places()

    def leave_out(self, cause: str, path: str) -> None:
        if not any(path in paths for paths in self.left_out.values()):
            self.left_out.setdefault(cause, []).append(path)

    def navigation(self, ignored: list[str] | None = None) -> Navigation:
        """All that the output is made from, so far."""
        end = Finished(
            self.query.call,
            [found.reply for found in self.found],
            ignored or [],
            indexing=self.indexing,
            left_out=self.left_out,
            path=None if self.query.path else self.path or None,
            edits=self.edits,
            moves=self.moves,
        )
        return Navigation(self.query, self.found, end, self._excerpts, self.session.state.rules)

    async def finished(self) -> Finished:
        inside = [*filter(is_inside, self._cited)] if self.operation.drops_ignored else []
        navigation = self.navigation(inside and await asyncio.to_thread(self.ignored, inside))
        render_navigation(navigation)  # The excerpts now hold what the fold will need.
        excerpts = self._excerpts
        return replace(
            navigation.end, lines=excerpts.lines, breaks=excerpts.breaks, imports=excerpts.imports
        )

    def ignored(self, paths: list[str]) -> list[str]:
        """The files that git ignores, of which the tree has none, and those of other worktrees."""
        root, listed = self.session.disk.root, self.session.disk.tree.files
        worktrees = worktrees_of(root, [self.path, *paths])
        apart = [path for path in paths if worktrees[path] != worktrees[self.path]]
        unlisted = [path for path in paths if path not in listed]
        return [*dict.fromkeys(git.ignored(root, unlisted, self.session.config.env) + apart)]

    def _read(
        self, server: Server, response: Response, about: str, excerpts: DiskExcerpts
    ) -> tuple[Found, list[str]]:
        """A reply with the way in which its server counts, and the files that it points at."""
        cited = cited_lines(response.result, server.documents.uri(about))
        paths = {to_path(excerpts.root, uri): numbers for uri, numbers in cited.items()}
        excerpts.breaks |= {path: b for path in paths if (b := self.breaks(server, path))}
        marked = [path for path in paths if 1 in paths[path] and _counts_a_bom(server, path)]
        is_fallback = any(server.spec.name == each.name for each in self.session.config.fallbacks)
        reply = ReplyId(server.client.label, response.id, marked, is_fallback)
        return Found(response.result, reply, server.encoding, excerpts), list(paths)


def _counts_a_bom(server: Server, path: str) -> bool:
    """The text of an open file is sent without its mark."""
    if server.launch.counts_bom and path not in server.documents.open:
        with suppress(OSError), open(os.path.join(server.client.workspace, path), "rb", 0) as file:
            return file.read(3) == BOM_UTF8
    return False
