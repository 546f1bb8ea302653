"""`lsptape mcp`: the `lsp` tool, on stdio."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from ...replay.errors import LsptapeError, UsageError
from ..client.connection import Connection, DaemonError, switches
from ..client.places import Places
from . import callers, tool
from .vocabulary import Host

POLL_SECONDS = 2

Context = ServerRequestContext[Any]

_TOOL = types.Tool(
    name=tool.NAME,
    description=tool.DESCRIPTION,
    input_schema=tool.INPUT_SCHEMA,
    annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
)


class _Output(anyio.AsyncFile[str]):
    """Confirms each answer to the daemon once it has been written to the host."""

    def __init__(self) -> None:
        super().__init__(open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False))  # noqa: SIM115
        self.unconfirmed: dict[object, Connection] = {}

    async def write(self, line: str) -> int:
        written = await super().write(line)
        await self.flush()
        message = json.loads(line)
        if connection := self.unconfirmed.pop(message.get("id"), None):
            if "result" in message:
                connection.confirm()
            connection.close()
        return written


class ToolServer:
    """`hosts` are those that may have started it."""

    def __init__(self, hosts: Sequence[Host], session: str | None) -> None:
        self._hosts = hosts
        self._session = session
        self._project = Places.of()
        self._output = _Output()
        self._bus = InMemorySubscriptionBus()
        # Who last listed the tools, and whether ours was among them.
        self._listed: tuple[ServerSession, bool] | None = None

    async def run(self) -> None:
        server = Server(
            "lsptape",
            version=version("lsptape"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server(stdout=self._output) as streams, anyio.create_task_group() as tasks:
            tasks.start_soon(self._report_changes)
            await server.run(streams[0], streams[1], options)
            tasks.cancel_scope.cancel()

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        available = tool.is_available(self._project)
        self._listed = context.session, available
        return types.ListToolsResult(tools=[_TOOL] if available else [])

    async def _report_changes(self) -> None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            if self._listed and self._listed[1] != tool.is_available(self._project):
                session, self._listed = self._listed[0], None
                # Newer clients listen on the bus, older ones to the session.
                await self._bus.publish(ToolsListChanged())
                await session.send_tool_list_changed()

    async def _call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if call.name != tool.NAME:
                raise UsageError(f"unknown tool {call.name!r}; the only one is {tool.NAME!r}")
            caller = self._caller(call.arguments or {}, context.meta or {})
            cwd = caller.pop("cwd", os.getcwd())
            places = Places.of(caller.pop("root", self._project.root))
            fields = caller | tool.query_fields(call.arguments or {}, places.root, cwd)
            connection = Connection(places.judging(fields["arguments"].get("path")))
            answer = await anyio.to_thread.run_sync(
                lambda: connection.ask("query", **fields), abandon_on_cancel=True
            )
            self._output.unconfirmed[context.request_id] = connection
            text, failed = answer["text"], bool(answer["status"])
        except (LsptapeError, DaemonError, OSError) as error:
            text, failed = f"lsptape: {error}", True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    def _caller(self, arguments: Mapping[str, Any], meta: Mapping[str, Any]) -> dict[str, Any]:
        """Who is calling: as the hook before this call announced, or else as the host hints."""
        ids = {
            host.name: meta.get(host.session_meta) or os.environ.get(host.session_variable)
            for host in self._hosts
        }
        host = max(ids, key=lambda name: bool(ids[name]))
        caller = callers.claim(self._project, arguments, ids[host])
        if caller is None and ids[host]:
            caller = switches(os.environ, ids[host]) | {"host": host}
        caller = caller or callers.latest(self._project).read() or {}
        return caller | ({"session": self._session} if self._session else {})
