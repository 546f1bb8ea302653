"""The requests of one query, and the facts about the disk that its output will need."""

import asyncio
import os
from contextlib import suppress
from functools import cached_property
from typing import Any

from ....replay.model.events import Finished, Json, Query, ReplyId
from ....replay.model.operations import OPERATIONS, Operation
from ....replay.protocol.cited_lines import cited_lines
from ....replay.protocol.positions import needs_converting, split_lines, to_units
from ....replay.protocol.separators import Breaks, counting, discounting, separators
from ....replay.protocol.shapes import Position
from ....replay.protocol.uris import is_inside, to_path
from ....replay.render.locations import BOM
from ...lsp.client import Response
from ...lsp.server import Server
from ...workspace import git
from ...workspace.checkouts import worktrees_of
from ..checks import Checks
from ..session import LiveSession
from .positions import locate_in_line, locate_symbol
from .servers import servers_for

_OUTLINE = OPERATIONS["documentSymbol"]


class QueryContext:
    def __init__(self, session: LiveSession, checks: Checks, query: Query) -> None:
        self.session = session
        self.checks = checks
        self.query = query
        self.path = query.path or ""
        self.left_out: dict[str, list[str]] = {}
        self._cited: list[tuple[Server, Response]] = []
        self._indexing = False

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.session.text(self.path))

    async def servers(self, operation: Operation) -> list[Server]:
        return await servers_for(self.session, self.checks, self.query.path, operation.capability)

    def document(self, server: Server) -> Json:
        return {"textDocument": {"uri": server.documents.uri(self.path)}}

    def position(self, server: Server, line: int, character: int) -> Json:
        units = to_units(self.lines[line - 1], character, server.encoding)
        position = counting(self.breaks(server, self.path), Position(line - 1, units))
        return {"line": position.line, "character": position.character}

    def breaks(self, server: Server, path: str) -> Breaks:
        """Where the server ends a line of a file, and the protocol does not."""
        wide = self.session.disk.non_ascii_lines(path) if server.checker.counts_separators else {}
        return [(n - 1, units) for n, line in wide.items() for _, units in separators(line)]

    async def locate(self) -> tuple[int, int]:
        """The line and character that the query means."""
        if self.query.line is not None:
            return locate_in_line(self.query, self.lines)
        for server in await self.servers(_OUTLINE):
            outline = await self.request(server, _OUTLINE.method, self.document(server))
            if outline.result:
                return locate_symbol(
                    self.query,
                    self.lines,
                    outline.result,
                    server.encoding,
                    self.breaks(server, self.path),
                )
        return locate_symbol(self.query, self.lines, None, "utf-16", [])

    async def request(self, server: Server, method: str, params: Any) -> Response:
        seconds = self.session.state.rules.request_timeout_ms / 1000
        was_indexing = server.capabilities.indexing
        with server.urgently():
            response = await server.client.request(method, params, self.session.tape, seconds)
        self._indexing |= was_indexing or server.is_loading
        return response

    def cite(self, server: Server, response: Response) -> None:
        """Makes the reply part of the output."""
        self._cited.append((server, response))

    async def ask(self, server: Server, method: str, params: Any) -> Any:
        self.cite(server, response := await self.request(server, method, params))
        return response.result

    async def finished(self) -> Finished:
        disk = self.session.disk
        lines: dict[str, dict[int, str]] = {}
        breaks: dict[str, Breaks] = {}
        cited: dict[str, None] = {}
        for server, response in self._cited:
            here = server.documents.uri(self.path)
            for uri, numbers in cited_lines(response.result, here).items():
                path = to_path(disk.root, uri)
                if counted := self.breaks(server, path):
                    breaks[path] = counted
                    numbers.update(
                        [discounting(counted, Position(n - 1)).line + 1 for n in numbers]
                    )
                cited[path] = None
                wide = disk.non_ascii_lines(path)
                for number in sorted(numbers & wide.keys()) if wide else ():
                    if needs_converting(wide[number], server.encoding):
                        lines.setdefault(path, {})[number] = wide[number]
                if 1 in numbers and _counts_a_bom(server, path):
                    lines.setdefault(path, {})[1] = BOM + wide.get(1, "")

        drops = cited and OPERATIONS[self.query.operation].drops_ignored
        ignored = (
            await asyncio.to_thread(self._ignored, [*filter(is_inside, cited)]) if drops else []
        )
        replies = [ReplyId(server.client.label, response.id) for server, response in self._cited]
        return Finished(
            self.query.call,
            replies,
            ignored,
            lines,
            self._indexing,
            left_out=self.left_out,
            breaks=breaks,
        )

    def _ignored(self, paths: list[str]) -> list[str]:
        """The files that git ignores, of which the tree has none, and those of other worktrees."""
        root, listed = self.session.disk.root, self.session.disk.tree.files
        worktrees = worktrees_of(root, [self.path, *paths])
        apart = [path for path in paths if worktrees[path] != worktrees[self.path]]
        unlisted = [path for path in paths if path not in listed]
        return [*dict.fromkeys(git.ignored(root, unlisted, self.session.config.env) + apart)]


def _counts_a_bom(server: Server, path: str) -> bool:
    """The text of an open file is sent without its mark."""
    if server.launch.counts_bom and path not in server.documents.open:
        with suppress(OSError), open(os.path.join(server.client.workspace, path), "rb", 0) as file:
            return file.read(3) == BOM.encode()
    return False
