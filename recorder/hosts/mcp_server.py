"""`lsptape mcp`: the `lsp` and `lsp_edit` tools, on stdio."""

import json
import os
import sys
from collections.abc import Mapping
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
from .vocabulary import HOSTS, Host

POLL_SECONDS = 2

Context = ServerRequestContext[Any]

_TOOLS = [
    types.Tool(
        name=each.name,
        description=each.description,
        input_schema=each.input_schema,
        annotations=types.ToolAnnotations(read_only_hint=each is tool.LSP, open_world_hint=False),
    )
    for each in tool.TOOLS
]
_NO_HOOK = (
    "no hook announced this call, so lsp_edit cannot tell whether the agent is in plan mode, and "
    "changed nothing. Ask the user to run `lsptape init {}` again and approve its hooks"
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
    """The MCP server. If it is known which `host` started it, its hooks announce each call."""

    def __init__(self, host: Host | None, session: str | None) -> None:
        self._host = host
        self._session = session
        self._project = Places.of()
        self._output = _Output()
        self._bus = InMemorySubscriptionBus()
        # Who last listed the tools, and whether ours were among them.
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
        return types.ListToolsResult(tools=_TOOLS if available else [])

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
            request = tool.request_for(call.name, tool.TOOLS)
            caller = self._caller(call.name, call.arguments or {}, context.meta or {})
            cwd = caller.pop("cwd", os.getcwd())
            places = Places.of(caller.pop("root", self._project.root))
            fields = caller | tool.query_fields(call.arguments or {}, places.root, cwd)
            connection = Connection(places.judging(fields["arguments"].get("path")))
            answer = await anyio.to_thread.run_sync(
                lambda: connection.ask(request, **fields), abandon_on_cancel=True
            )
            self._output.unconfirmed[context.request_id] = connection
            text, failed = answer["text"], bool(answer["status"])
        except (LsptapeError, DaemonError, OSError) as error:
            text, failed = f"lsptape: {error}", True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    def _caller(
        self, name: str, arguments: Mapping[str, Any], meta: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Who is calling: as the hook before this call announced, or else as the host hints."""
        ids = {
            host.name: meta.get(host.session_meta) or os.environ.get(host.session_variable)
            for host in ([self._host] if self._host else HOSTS.values())
        }
        host = max(ids, key=lambda name: bool(ids[name]))
        caller = callers.claim(self._project, name, arguments, ids[host])
        if caller is None and name == tool.LSP_EDIT.name and self._host:
            raise UsageError(_NO_HOOK.format(host))
        if caller is None and ids[host]:
            caller = switches(os.environ, ids[host]) | {"host": host}
        caller = caller or callers.latest(self._project).read() or {}
        return caller | ({"session": self._session} if self._session else {})
