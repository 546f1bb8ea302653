"""Carries out an operation of the `lsp` tool. The fold makes the output from the replies."""

import asyncio
import os
import time
from contextlib import suppress
from typing import Any

from msgspec import ValidationError

from recorder.daemon.checks import Checks, wait_for
from recorder.daemon.locating import Refusal, locate_in_line, locate_symbol
from recorder.daemon.session import Session
from recorder.servers import guidance
from recorder.servers.client import Response, ServerError
from recorder.servers.instance import Instance
from recorder.servers.server import Server
from recorder.workspace import git
from recorder.workspace.sources import named_like_a_secret
from replay.fold.answers import outstanding
from replay.model.events import Finished, Json, Query, Reply
from replay.model.operations import OPERATIONS
from replay.protocol.positions import needs_converting, split_lines, to_units
from replay.protocol.shapes import listed
from replay.protocol.uris import is_inside, to_path
from replay.protocol.walking import cited_lines

MAX_RESOLVED_ACTIONS = 30
MAX_HIERARCHY_ITEMS = 10


class Inquiry:
    def __init__(self, session: Session, checks: Checks, query: Query) -> None:
        self._session = session
        self._checks = checks
        self._query = query
        self._operation = OPERATIONS[query.operation]
        self._answers: list[tuple[Server, Response]] = []
        self._partial = False

    async def run(self) -> Finished:
        try:
            self._require_arguments()
            if self._query.operation == "diagnostics":
                await self._diagnostics()
            else:
                await self._navigate()
            return self._finished()
        except (Refusal, ServerError) as error:
            return Finished(self._query.call, refusal=str(error))
        except ValidationError as error:
            return Finished(self._query.call, refusal=f"The server's answer is unreadable: {error}")

    def _require_arguments(self) -> None:
        query, needs = self._query, self._operation.needs
        if query.disabled:
            raise Refusal(guidance.DISABLED)
        if query.path is None and needs in ("position", "file"):
            raise Refusal(f"{query.operation} needs a file.")
        if needs == "query" and not (query.query or query.symbol):
            raise Refusal(f"{query.operation} needs a query.")
        if needs == "position" and not (query.symbol or None not in (query.line, query.character)):
            raise Refusal(f"{query.operation} needs a line and a character, or a symbol.")
        if query.path is not None:
            if not os.path.exists(os.path.join(self._session.disk.root, query.path)):
                raise Refusal(f"{query.path} does not exist.")
            if obstacle := self._session.follow(query.path):
                raise Refusal(obstacle.reason)

    async def _diagnostics(self) -> None:
        session, path = self._session, self._query.path
        paths = [path] if path else outstanding(session.state, self._query.agent)
        pairs = [(each, instance) for each in paths for instance in session.instances(each)]
        checks = [self._checks.start(*pair) for pair in pairs]
        seconds = session.state.rules.check_timeout_ms / 1000
        seconds = max([seconds, *(i.spec.startup_seconds for _, i in pairs if not i.warm)])
        await wait_for(checks, time.monotonic() + seconds)
        self._checks.note_timeouts(paths, seconds)

    async def _navigate(self) -> None:
        query = self._query
        if query.path is not None and query.line is not None:
            self._position_in_line()  # Refuse a bad position before any server starts.
        servers = await self._servers()
        if query.operation == "workspaceSymbol":
            params = {"query": query.query or query.symbol}
            await asyncio.gather(*(self._ask(s, self._operation.method, params) for s in servers))
            self._answers.sort(key=lambda answer: servers.index(answer[0]))
        elif query.operation == "codeAction":
            for server in servers:
                await self._code_actions(server)
        elif query.operation == "documentSymbol":
            await self._ask(servers[0], self._operation.method, self._document(servers[0]))
        else:
            await self._at_position(servers[0])

    async def _servers(self) -> list[Server]:
        """Those that offer the operation, ready to answer it."""
        session, path = self._session, self._query.path
        wanted = [(path, i) for i in session.instances(path)] if path else await self._projects()
        outcomes = await asyncio.gather(*(self._warm(*w) for w in wanted), return_exceptions=True)
        servers = [outcome for outcome in outcomes if isinstance(outcome, Server)]
        if offering := [s for s in servers if s.abilities.offers(self._operation.capability)]:
            return offering
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        names = " and ".join(server.client.label for server in servers)
        raise Refusal(f"The {names} server does not offer {self._query.operation}.")

    async def _projects(self) -> list[tuple[str, Instance]]:
        """With no file to go by: a file for each server in use, or else for each language here."""
        session = self._session
        in_use = {i: path for path in session.state.documents for i in session.instances(path)}
        await asyncio.shield(session.disk.scanned)
        for spec in session.config.servers:
            if spec.imports and not any(instance.spec is spec for instance in in_use):
                files = [p for p in session.disk.tree.files if spec.covers(p)]
                files = [p for p in files if not named_like_a_secret(p)]
                if files and not session.follow(path := max(files, key=_looks_central)):
                    in_use.update(dict.fromkeys(session.instances(path), path))
        if not in_use:
            none = guidance.NO_SERVERS if not session.config.servers else ""
            raise Refusal(none or "workspaceSymbol needs a file here, to pick a server.")
        return [(path, instance) for instance, path in in_use.items()]

    async def _warm(self, path: str, instance: Instance) -> Server:
        """A server's first diagnostics show that it has loaded the project."""
        session = self._session
        try:
            async with asyncio.timeout(instance.spec.startup_seconds):
                server = await instance.ready(session)
        except TimeoutError:
            raise Refusal(
                guidance.not_ready(instance.label, instance.spec.startup_seconds)
            ) from None
        if not server.has_answered:
            self._checks.join(path, instance)
        while seconds := server.loading_seconds_left:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, 0.5)):
                    await server.until(lambda: server.has_answered)
        with server.urgently():
            document = server.documents.hold(path, session.text(path), session.tape)
            await server.until(
                lambda: document.sent is document.text or path not in server.documents.open
            )
        return server

    async def _at_position(self, server: Server) -> None:
        line, character = await self._position(server)
        params = self._document(server) | {"position": self._wire(server, line, character)}
        method = self._operation.method
        if method == "textDocument/references":
            params["context"] = {"includeDeclaration": True}
        if not method.startswith("callHierarchy/"):
            await self._ask(server, method, params)
            return
        prepared = await self._ask(server, OPERATIONS["prepareCallHierarchy"].method, params)
        for item in listed(prepared)[:MAX_HIERARCHY_ITEMS]:
            await self._ask(server, method, {"item": item})

    async def _code_actions(self, server: Server) -> None:
        session, query, path = self._session, self._query, self._query.path or ""
        instance = next(each for each in session.instances(path) if each.server is server)
        check = self._checks.start(path, instance)
        await wait_for([check], time.monotonic() + session.state.rules.check_timeout_ms / 1000)
        if not check.done() or (evidence := check.result()) is None:
            raise Refusal(f"{instance.label} gave no diagnostics for {path} to ask for fixes with.")
        lines = split_lines(session.text(path))
        first, last = 1, len(lines)
        if query.line is not None or query.symbol:
            first = last = (await self._position(server))[0]
        diagnostics = [
            diagnostic
            for diagnostic in evidence.diagnostics
            if diagnostic["range"]["start"]["line"] < last
            and diagnostic["range"]["end"]["line"] >= first - 1
        ]
        whole = {
            "start": self._wire(server, first, 1),
            "end": self._wire(server, last, len(lines[last - 1]) + 1),
        }
        # Servers look for fixes at the range that they are given, so ask at each diagnostic's.
        spans = {str(d["range"]): d["range"] for d in diagnostics[:MAX_RESOLVED_ACTIONS]}
        lazy = []
        for span in spans.values() or [whole]:
            there = [diagnostic for diagnostic in diagnostics if diagnostic["range"] == span]
            params = {"range": span, "context": {"diagnostics": there, "only": ["quickfix"]}}
            found = await self._ask(server, self._operation.method, self._document(server) | params)
            lazy += [a for a in listed(found) if isinstance(a, dict) and _is_lazy(a)]
        if server.abilities.option("codeActionProvider", "resolveProvider"):
            for action in lazy[:MAX_RESOLVED_ACTIONS]:
                with suppress(ServerError):  # It is still listed, without its edit.
                    await self._ask(server, "codeAction/resolve", action)

    def _position_in_line(self) -> tuple[int, int]:
        query = self._query
        lines = split_lines(self._session.text(query.path or ""))
        return locate_in_line(
            query.path or "", lines, query.line or 0, query.character, query.symbol
        )

    async def _position(self, server: Server) -> tuple[int, int]:
        query = self._query
        if query.line is not None:
            return self._position_in_line()
        outline = None
        if server.abilities.offers("documentSymbolProvider"):
            outline = await self._request(
                server, "textDocument/documentSymbol", self._document(server)
            )
        lines = split_lines(self._session.text(query.path or ""))
        symbols = outline.result if outline else None
        return locate_symbol(query.path or "", lines, query.symbol or "", symbols, server.encoding)

    def _document(self, server: Server) -> Json:
        return {"textDocument": {"uri": server.documents.uri(self._query.path or "")}}

    def _wire(self, server: Server, line: int, character: int) -> Json:
        text = split_lines(self._session.text(self._query.path or ""))[line - 1]
        return {"line": line - 1, "character": to_units(text, character, server.encoding)}

    async def _request(self, server: Server, method: str, params: Any) -> Response:
        seconds = self._session.state.rules.request_timeout_ms / 1000
        with server.urgently():
            return await server.client.request(method, params, self._session.tape, seconds)

    async def _ask(self, server: Server, method: str, params: Any) -> Any:
        """A request whose reply is part of the output."""
        response = await self._request(server, method, params)
        self._partial |= server.is_loading
        self._answers.append((server, response))
        return response.result

    def _finished(self) -> Finished:
        session, root = self._session, self._session.disk.root
        lines: dict[str, dict[int, str]] = {}
        cited: dict[str, None] = {}
        for server, response in self._answers:
            here = server.documents.uri(self._query.path or "")
            for uri, numbers in cited_lines(response.result, here).items():
                cited[path := to_path(root, uri)] = None
                if wide := session.disk.non_ascii_lines(path):
                    lines.setdefault(path, {}).update(
                        (number, wide[number])
                        for number in sorted(numbers & wide.keys())
                        if needs_converting(wide[number], server.encoding)
                    )
        doubtful = [p for p in cited if is_inside(p) and p not in session.disk.tree.files]
        filtered = doubtful if self._operation.drops_ignored else []
        return Finished(
            self._query.call,
            [Reply(server.client.label, response.id) for server, response in self._answers],
            git.ignored(root, filtered, env=session.config.env),
            {path: found for path, found in lines.items() if found},
            self._partial,
        )


def _is_lazy(action: Json) -> bool:
    return "edit" not in action and "data" in action


def _looks_central(path: str) -> tuple[bool, bool]:
    return "src/" in path, "test" not in path and "config" not in path
