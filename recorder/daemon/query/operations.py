"""One query, from its arguments to the event that ends it."""

import asyncio
import os
import time

from msgspec import ValidationError

from ....replay.fold.answers import outstanding
from ....replay.model.events import Finished, Json, Query
from ....replay.model.operations import OPERATIONS
from ....replay.protocol.shapes import listed
from ...lsp.client import ServerError
from ...lsp.server import Server
from ...servers import advice
from ..checks import Checks
from ..session import LiveSession
from .context import QueryContext
from .positions import Refusal, locate_in_line
from .projects import Search, name_at, search_other_projects
from .quick_fixes import ask_for_fixes

MAX_HIERARCHY_ITEMS = 10
NO_CALLERS = "callers are found within one project; findReferences searches all"


class QueryRun:
    def __init__(self, session: LiveSession, checks: Checks, query: Query) -> None:
        self._session = session
        self._checks = checks
        self._query = query
        self._operation = OPERATIONS[query.operation]

    async def run(self) -> Finished:
        try:
            self._require_arguments()
            if self._query.operation != "diagnostics":
                return await self._navigate()
            await self._diagnostics()
            return Finished(self._query.call)
        except (Refusal, ServerError) as error:
            return Finished(self._query.call, refusal=str(error))
        except ValidationError as error:
            return Finished(self._query.call, refusal=f"The server's answer is unreadable: {error}")

    def _require_arguments(self) -> None:
        query, needs = self._query, self._operation.needs
        if query.disabled:
            raise Refusal(advice.DISABLED)
        if query.path is None and needs in ("position", "file"):
            raise Refusal(f"{query.operation} needs a file.")
        if needs == "query" and not (query.query or query.symbol):
            raise Refusal(f"{query.operation} needs a query.")
        if needs == "position" and not (query.symbol or None not in (query.line, query.character)):
            raise Refusal(f"{query.operation} needs a line and a character, or a symbol.")
        if query.path is not None:
            location = os.path.join(self._session.disk.root, query.path)
            if not os.path.isfile(location):
                cause = "is not a file" if os.path.exists(location) else "does not exist"
                raise Refusal(f"{query.path} {cause}.")
            if obstacle := self._session.track(query.path):
                raise Refusal(obstacle.reason)

    async def _diagnostics(self) -> None:
        session, path = self._session, self._query.path
        paths = [path] if path else outstanding(session.state, self._query.agent)
        checks = self._checks.start_all(paths) if path else self._checks.ensure(paths)
        seconds = session.state.rules.check_timeout_ms / 1000
        seconds = max([seconds, *(i.spec.startup_seconds for _, i in checks if not i.warm)])
        await self._checks.settle(checks, time.monotonic() + seconds)
        self._checks.note_timeouts(paths, seconds)

    async def _navigate(self) -> Finished:
        query, context = self._query, QueryContext(self._session, self._checks, self._query)
        takes_position = self._operation.needs == "position" or query.operation == "codeAction"
        if takes_position and query.line is not None:  # A bad one starts no server.
            locate_in_line(query, context.lines)
        if not (servers := await context.servers(self._operation)):
            labels = [instance.label for instance in self._session.instances(context.path)]
            who = f"The {' or '.join(labels)} server does not" if labels else "No server here can"
            raise Refusal(f"{who} offer {query.operation}.")
        if query.operation == "workspaceSymbol":
            await self._search(context, servers)
        elif query.operation == "codeAction":
            await ask_for_fixes(context, servers)
        else:
            await self._first_answer(context, servers)
        return await context.finished()

    async def _search(self, context: QueryContext, servers: list[Server]) -> None:
        params = {"query": self._query.query or self._query.symbol}
        requests = (context.request(each, self._operation.method, params) for each in servers)
        for server, response in zip(servers, await asyncio.gather(*requests), strict=True):
            context.cite(server, response)
        await search_other_projects(
            context,
            servers,
            params["query"] or "",
            lambda other: context.ask(other, self._operation.method, params),
        )

    async def _first_answer(self, context: QueryContext, servers: list[Server]) -> None:
        """Cites the first server that has an answer: each may know only part of a file."""
        method = self._operation.method
        has_prepare_step = method.startswith("callHierarchy/")
        first_step = OPERATIONS["prepareCallHierarchy"].method if has_prepare_step else method
        place = await context.locate() if self._operation.needs == "position" else None

        def params(server: Server) -> Json:
            position = {"position": context.position(server, *place)} if place else {}
            references = method == "textDocument/references"
            return (
                context.document(server)
                | position
                | ({"context": {"includeDeclaration": True}} if references else {})
            )

        for server in servers:
            response = await context.request(server, first_step, params(server))
            if response.result:
                break
        context.cite(server, response)
        for item in listed(response.result)[:MAX_HIERARCHY_ITEMS] if has_prepare_step else ():
            await context.ask(server, method, {"item": item})
        if place and self._operation.spans_projects:
            name = name_at(context.lines[place[0] - 1], place[1])
            search: Search = lambda other: context.ask(other, method, params(other))  # noqa: E731
            await search_other_projects(
                context, [server], name, NO_CALLERS if has_prepare_step else search
            )
