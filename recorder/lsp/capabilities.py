"""What a running server has said about itself: what it offers, and whether it is busy."""

import asyncio
from collections.abc import Callable
from typing import Any

from lsptape.recorder.languages.rust import is_build
from lsptape.replay.model.events import Json, Received
from lsptape.replay.model.operations import OPERATIONS

TSSERVER_COMMAND = "typescript.tsserverRequest"
_PROVIDERS = {operation.method: operation.capability for operation in OPERATIONS.values()}
_PROVIDERS["textDocument/diagnostic"] = "diagnosticProvider"


class Capabilities:
    def __init__(self, builds_on_save: bool) -> None:
        self._offered: Json = {}
        self.quiescent = not builds_on_save
        self._working: set[str] = set()
        self._news = asyncio.Event()

    def update(self, capabilities: Json) -> None:
        self._offered.update(capabilities)

    def offers(self, capability: str) -> bool:
        return self._offered.get(capability) not in (None, False)

    def option(self, capability: str, name: str) -> Any:
        options = self._offered.get(capability)
        return options.get(name) if isinstance(options, dict) else None

    @property
    def speaks_tsserver(self) -> bool:
        return TSSERVER_COMMAND in (self.option("executeCommandProvider", "commands") or ())

    @property
    def can_be_asked(self) -> bool:
        return self.speaks_tsserver or self.offers("diagnosticProvider")

    @property
    def indexing(self) -> bool:
        return bool(self._working) or not self.quiescent

    async def until(self, condition: Callable[[], object]) -> None:
        """Tests `condition` again whenever the server says anything, or exits."""
        while not condition():
            await self._news.wait()

    def wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def hear(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "client/registerCapability", {"registrations": list(registrations)}:
                for each in registrations:
                    if isinstance(each, dict) and (name := _PROVIDERS.get(each.get("method", ""))):
                        self._offered[name] = each.get("registerOptions") or True
            case "experimental/serverStatus", {"quiescent": bool(quiescent)}:
                self.quiescent = quiescent
            case "$/progress", {"token": token, "value": {"kind": "begin" | "end" as kind}}:
                if not is_build(str(token)):
                    (self._working.add if kind == "begin" else self._working.discard)(str(token))
        self.wake()
