"""What a running server has said about itself: what it offers, and whether it is busy."""

import asyncio
from collections.abc import Callable
from typing import Any

from ...replay.model.events import Json, Received
from ...replay.model.operations import OPERATIONS

_PROVIDERS = {operation.method: operation.capability for operation in OPERATIONS.values()}
_PROVIDERS["textDocument/diagnostic"] = "diagnosticProvider"


class Capabilities:
    def __init__(self) -> None:
        self._offered: Json = {}
        self.quiescent = True
        self.work: set[str] = set()
        self._news = asyncio.Event()

    def update(self, capabilities: Json) -> None:
        self._offered.update(capabilities)

    def offers(self, capability: str) -> bool:
        return self._offered.get(capability) not in (None, False)

    def option(self, capability: str, name: str) -> Any:
        options = self._offered.get(capability)
        return options.get(name) if isinstance(options, dict) else None

    @property
    def can_be_asked(self) -> bool:
        return self.offers("diagnosticProvider")

    @property
    def indexing(self) -> bool:
        return bool(self.work) or not self.quiescent

    async def until(self, condition: Callable[[], object]) -> None:
        """Tests `condition` again whenever the server says anything, or exits."""
        while not condition():
            await self._news.wait()

    def wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "client/registerCapability", {"registrations": list(registrations)}:
                for each in registrations:
                    if isinstance(each, dict) and (name := _PROVIDERS.get(each.get("method", ""))):
                        self._offered[name] = each.get("registerOptions") or True
            case "experimental/serverStatus", {"quiescent": bool(quiescent)}:
                self.quiescent = quiescent
            case "$/progress", {"token": token, "value": {"kind": "begin" | "end" as kind}}:
                (self.work.add if kind == "begin" else self.work.discard)(str(token))
        self.wake()
