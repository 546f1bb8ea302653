"""One query, from its arguments to the event that ends it."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable

from msgspec import ValidationError

from ....replay.fold.answers import outstanding
from ....replay.model.events import Finished, Json, Query
from ....replay.model.operations import EDITS, OPERATIONS
from ....replay.protocol.shapes import listed
from ...lsp.client import ServerError
from ...lsp.server import Server
from ...servers import advice
from ..checks import Checks
from ..session import LiveSession
from .context import QueryContext
from .moves import ask_for_move
from .plans import settle_plan
from .positions import Refusal, name_at
from .projects import Search, search_other_projects
from .quick_fixes import ask_for_fixes
from .renames import ask_for_rename
from .symbols import locate

MAX_HIERARCHY_ITEMS = 10
ONE_PROJECT = "{} are found within one project; findReferences searches all"
READ_ONLY = "This session is read-only, as in plan mode. The lsp tool can preview the edit."

# Writes the plan of a query that applies it. Raises `Refusal` if nothing was written.
Write = Callable[[QueryContext], Awaitable[None]]


class QueryRun:
    def __init__(
        self, session: LiveSession, checks: Checks, query: Query, write: Write | None = None
    ) -> None:
        self._session = session
        self._checks = checks
        self._query = query
        self._operation = OPERATIONS[query.operation]
        self._write = write

    async def run(self) -> Finished:
        try:
            self._require_arguments()
            self._require_file()
            if self._query.operation != "diagnostics":
                return await self._navigate()
            await self._diagnostics()
            return Finished(self._query.call)
        except (Refusal, ServerError) as error:
            return Finished(self._query.call, refusal=str(error))
        except ValidationError as error:
            return Finished(self._query.call, refusal=f"The server's answer is unreadable: {error}")

    def _require_arguments(self) -> None:
        query, name, needs = self._query, self._query.operation, self._operation.needs
        if query.disabled:
            raise Refusal(advice.DISABLED)
        if query.applies and name not in EDITS:
            raise Refusal(f"{name} changes nothing; only {', '.join(EDITS)} can be applied.")
        if query.applies and query.read_only:
            raise Refusal(READ_ONLY)
        is_by_name = needs == "position" and query.symbol and query.line is None
        if query.path is None and needs in ("position", "file") and not is_by_name:
            raise Refusal(f"{name} needs a file.")
        if needs == "query" and not (query.query or query.symbol):
            raise Refusal(f"{name} needs a query.")
        if needs == "position" and not (query.symbol or None not in (query.line, query.character)):
            raise Refusal(f"{name} needs a line and a character, or a symbol.")
        if name in ("rename", "moveFile") and not query.new_name:
            raise Refusal(f"{name} needs a new_name.")
        if name == "codeAction" and query.applies and not query.query:
            raise Refusal("To apply a codeAction, give its title as the query.")
        if (query.offset or 0) < 0:
            raise Refusal("The offset cannot be negative.")

    def _require_file(self) -> None:
        if (path := self._query.path) is None:
            return
        if not os.path.exists(location := os.path.join(self._session.disk.root, path)):
            raise Refusal(f"{path} does not exist.")
        if self._query.operation != "moveFile":
            if not os.path.isfile(location):
                raise Refusal(f"{path} is not a file.")
            obstacle, name = self._session.track(path), self._query.operation
            is_for_linters = name in ("diagnostics", "codeAction") and self._session.instances(path)
            if obstacle and not is_for_linters:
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
        await _ASKERS.get(query.operation, _first_answer)(context)
        if query.applies or query.operation in ("rename", "moveFile"):
            await settle_plan(context)
        finished = await context.finished()
        if self._write:
            await self._write(context)
        return finished


async def _search(context: QueryContext) -> None:
    servers, method = await context.servers(), context.operation.method
    params = {"query": (name := context.query.query or context.query.symbol or "")}
    requests = (context.request(each, method, params) for each in servers)
    for server, response in zip(servers, await asyncio.gather(*requests), strict=True):
        context.cite(server, response)
    await search_other_projects(
        context, servers, name, lambda other: context.ask(other, method, params)
    )


async def _first_answer(context: QueryContext) -> None:
    """Cites the first server that has an answer: each may know only part of a file."""
    operation, method = context.operation, context.operation.method
    place = await locate(context) if operation.needs == "position" else None

    def params(server: Server) -> Json:
        references = method == "textDocument/references"
        return context.about(server, context.path, place) | (
            {"context": {"includeDeclaration": True}} if references else {}
        )

    for server in await context.servers():
        response = await context.request(server, operation.prepare or method, params(server))
        if response.result:
            break
    context.cite(server, response)
    for item in listed(response.result)[:MAX_HIERARCHY_ITEMS] if operation.prepare else ():
        await context.ask(server, method, {"item": item})
    if place and operation.spans_projects:
        search: Search | str = lambda other: context.ask(other, method, params(other))  # noqa: E731
        if operation.prepare:
            search = ONE_PROJECT.format("callers" if "Calls" in method else "subtypes")
        name = name_at(context.lines(context.path), place)
        await search_other_projects(context, [server], name, search)


_ASKERS = {
    "workspaceSymbol": _search,
    "codeAction": ask_for_fixes,
    "rename": ask_for_rename,
    "moveFile": ask_for_move,
}
