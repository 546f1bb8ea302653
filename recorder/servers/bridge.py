"""The Vue server waits for ever unless its client carries its questions to TypeScript's."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from lsptape.recorder.lsp.capabilities import TSSERVER_COMMAND
from lsptape.recorder.lsp.client import Client, ServerError
from lsptape.recorder.lsp.server import Server
from lsptape.replay.model.events import Received

RELAY_SECONDS = 60


class Bridge:
    """Answers each `tsserver/request` of the Vue server; with null if TypeScript cannot."""

    def __init__(self, vue: Client, typescript: Callable[[], Awaitable[Server]] | None) -> None:
        self._vue = vue
        self._typescript = typescript
        self._relays: set[asyncio.Task[None]] = set()

    def hear(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "tsserver/request", [[request, str(command), arguments]]:
                relay = asyncio.create_task(self._relay(request, command, arguments))
                self._relays.add(relay)
                relay.add_done_callback(self._relays.discard)

    async def _relay(self, request: Any, command: str, arguments: Any) -> None:
        params, body = {"command": TSSERVER_COMMAND, "arguments": [command, arguments]}, None
        if self._typescript:
            with suppress(ServerError):
                ask = (await self._typescript()).client.request
                result = (await ask("workspace/executeCommand", params, None, RELAY_SECONDS)).result
                body = result.get("body") if isinstance(result, dict) else None
        self._vue.notify("tsserver/response", [[request, body]])
