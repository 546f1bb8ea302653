"""Vue, which takes two servers.

The TypeScript server, with Vue's plugin, finds type errors and navigates. The Vue server adds what
is wrong with a template or a style, and waits for ever unless its questions reach the first.
"""

import asyncio
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from ...replay.model.events import Received
from ..lsp.client import ServerError
from ..lsp.diagnostics import Checker
from ..lsp.spec import Launch, ServerSpec
from .typescript import TYPESCRIPT
from .typescript.trust import hold_back_vue, installed_beside
from .typescript.tsserver import speaks_tsserver, tsserver

PLUGIN = "@vue/typescript-plugin"
_relays: set[asyncio.Task[None]] = set()


class VueChecker(Checker):
    """Answers each `tsserver/request` of the Vue server; with null if TypeScript cannot."""

    async def before_start(self) -> None:
        if self.server.partner and not speaks_tsserver(await self.server.partner()):
            raise ServerError("it needs typescript-language-server with TypeScript 5 or 6")

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "tsserver/request", [[request, str(command), arguments]]:
                _relays.add(relay := asyncio.create_task(self._relay(request, command, arguments)))
                relay.add_done_callback(_relays.discard)

    async def _relay(self, request: Any, command: str, arguments: Any) -> None:
        result = None
        with suppress(ServerError):
            if partner := self.server.partner:
                result = (await tsserver(await partner(), command, arguments, None)).result
        body = result.get("body") if isinstance(result, dict) else None
        self.server.client.notify("tsserver/response", [[request, body]])


def join_halves(servers: dict[str, ServerSpec]) -> dict[str, ServerSpec]:
    """`servers`, with `.vue` files given to the TypeScript server too if Vue's is among them."""
    vue = next((spec for spec in servers.values() if spec.launches[0].checker is VueChecker), None)
    if vue is None:
        return servers
    typescript = servers.get("typescript")
    location = installed_beside(vue.launches[0].command[0], PLUGIN)  # Their versions must match.
    if typescript and typescript.covers("a.vue"):
        return servers | {vue.name: replace(vue, partner=typescript)}
    if location and typescript and typescript.launches[0].options is TYPESCRIPT.launches[0].options:
        host, *others = typescript.launches
        plugins = [{"name": PLUGIN, "location": str(location), "languages": ["vue"]}]
        launches = replace(host, options=host.options | {"plugins": plugins}), *others
        typescript = replace(
            typescript, languages=typescript.languages | vue.languages, launches=launches
        )
        return servers | {"typescript": typescript, vue.name: replace(vue, partner=typescript)}
    lacking = "the built-in typescript-language-server" if location else PLUGIN
    return servers | {vue.name: replace(vue, blind=f"type errors in Vue files need {lacking}")}


VUE = ServerSpec(
    "vue",
    {".vue": "vue"},
    (Launch(("vue-language-server", "--stdio"), checker=VueChecker),),
    install="npm i -g @vue/language-server @vue/typescript-plugin "
    "typescript-language-server typescript@6",
    markers=TYPESCRIPT.markers,
    adapt=hold_back_vue,
    adapts_to=TYPESCRIPT.adapts_to,
    root=TYPESCRIPT.root,
    restart_triggers=TYPESCRIPT.restart_triggers,
    independent=True,
    sample={"Planted.vue": "<template>\n  <p v-if></p>\n</template>\n"},
)
