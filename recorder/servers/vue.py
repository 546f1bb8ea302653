"""Vue takes two servers.

The TypeScript server, with Vue's plugin, finds type errors and navigates. The Vue server adds what
is wrong with a template or a style, and waits for ever unless its client carries its questions to
the TypeScript server and the answers back.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from recorder.servers.abilities import TSSERVER_COMMAND
from recorder.servers.client import Client, ServerError
from recorder.servers.server import Server
from recorder.servers.spec import ServerSpec
from replay.model.events import Received

PLUGIN = "@vue/typescript-plugin"
RELAY_SECONDS = 60


def join_halves(servers: dict[str, ServerSpec]) -> dict[str, ServerSpec]:
    """`servers`, with `.vue` files given to the TypeScript server too if Vue's is among them."""
    vue = next((spec for spec in servers.values() if spec.launches[0].asks_tsserver), None)
    if vue is None or sum(spec.covers("a.vue") for spec in servers.values()) > 1:
        return servers
    typescript, location = servers.get("typescript"), _plugin_location(vue.launches[0].command[0])
    if location and typescript and typescript.launches[0].takes_plugins:
        host, *others = typescript.launches
        plugins = [{"name": PLUGIN, "location": location, "languages": ["vue"]}]
        launches = replace(host, options=host.options | {"plugins": plugins}), *others
        languages = typescript.languages | vue.languages
        return servers | {"typescript": replace(typescript, languages=languages, launches=launches)}
    lacking = "the built-in typescript-language-server" if location else PLUGIN
    return servers | {vue.name: replace(vue, blind=f"type errors in Vue files need {lacking}")}


def _plugin_location(program: str) -> str | None:
    """Where Node would find the plugin from the Vue server, whose version it must match."""
    starts = Path(os.path.realpath(program)), Path(program)
    folders = (folder for start in starts for folder in start.parents)
    return next((str(f) for f in folders if os.path.isdir(f / "node_modules" / PLUGIN)), None)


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
