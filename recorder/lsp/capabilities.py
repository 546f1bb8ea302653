"""What a running server has said about itself: what it offers, and whether it is busy."""

import asyncio
from collections.abc import Callable
from typing import Any

from ...replay.model.events import Json, Received
from ...replay.model.operations import OPERATIONS
from ...replay.protocol.globs import compile_glob
from ...replay.protocol.sync import PULL, SAVE
from ...replay.protocol.uris import relative, to_absolute

_PROVIDERS = {each.prepare or each.method: each.capability for each in OPERATIONS.values()}
_PROVIDERS |= {PULL: "diagnosticProvider", SAVE: "save"}


class Capabilities:
    def __init__(self) -> None:
        # Each capability's options, by the id that unregisters them.
        self._offers: dict[str, dict[str, Json]] = {}
        self.quiescent = True
        self.work: set[str] = set()
        self._news = asyncio.Event()

    def update(self, capabilities: Json) -> None:
        for capability, options in capabilities.items():
            if options not in (None, False):
                self._add(capability, options)
        if (save := self.option("textDocumentSync", "save")) not in (None, False):
            self._add("save", save)
        match self.option("workspace", "fileOperations"):
            case {"willRename": dict(filters)}:
                self._add("willRenameProvider", filters)

    def offers(self, capability: str) -> bool:
        return bool(self._offers.get(capability))

    def option(self, capability: str, name: str) -> Any:
        """An option's value. Of several registrations, one that turns it on decides."""
        values = [each.get(name) for each in self._offers.get(capability, {}).values()]
        return max(values, key=bool, default=None)

    def for_file(self, capability: str, location: str, language: str | None) -> list[Json]:
        """The options of each registration whose `documentSelector` takes the file."""
        return [
            options
            for options in self._offers.get(capability, {}).values()
            if not isinstance(selector := options.get("documentSelector"), list)
            or any(_selects(each, location, language) for each in selector)
        ]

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
            case "client/registerCapability", {"registrations": list(entries)}:
                for each in entries:
                    if capability := _capability(each):
                        self._add(capability, each.get("registerOptions"), each.get("id"))
            case "client/unregisterCapability", {"unregisterations": list(entries)}:
                for each in entries:
                    if capability := _capability(each):
                        self._offers.get(capability, {}).pop(str(each.get("id")), None)
            case "experimental/serverStatus", {"quiescent": bool(quiescent)}:
                self.quiescent = quiescent
            case "$/progress", {"token": token, "value": {"kind": "begin" | "end" as kind}}:
                (self.work.add if kind == "begin" else self.work.discard)(str(token))
        self.wake()

    def _add(self, capability: str, options: Any, name: object = None) -> None:
        options = options if isinstance(options, dict) else {}
        name = options.get("id") if name is None else name
        self._offers.setdefault(capability, {})[str(name)] = options


def _capability(registration: Any) -> str | None:
    return (
        _PROVIDERS.get(str(registration.get("method"))) if isinstance(registration, dict) else None
    )


def _selects(selector: Any, location: str, language: str | None) -> bool:
    if not isinstance(selector, dict):
        return bool(selector == language)
    match selector.get("pattern") or "**":
        case {"pattern": str(pattern), "baseUri": {"uri": str(uri)} | str(uri)}:
            location = relative(to_absolute(uri), location)
        case pattern:
            pattern = str(pattern)
    return (
        "notebook" not in selector
        and selector.get("scheme") in (None, "*", "file")
        and selector.get("language") in (None, "*", language)
        and bool(compile_glob(pattern).fullmatch(location))
    )
