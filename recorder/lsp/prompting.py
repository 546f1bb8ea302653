"""Asking a server that only pushes, where some message makes it push a file's result at once."""

import asyncio
from collections import defaultdict

from ...replay.model.events import Json, Received
from .client import EventSink, Response, ServerError, ServerTimeout
from .diagnostics import CHECK_SECONDS, Checker, CheckResult
from .server import Server


class PromptedChecker(Checker):
    """Stands in for pulls, so that sweeps reach the server. Its other pushes are no results."""

    # It drops the check of one file when it hears of another.
    one_at_a_time = False

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.capabilities.update({"diagnosticProvider": True})
        # Each open file's latest push.
        self.pushes: dict[str, Received] = {}
        self._awaited: set[str] = set()
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def prompt(self, path: str, tape: EventSink) -> Response:
        """Makes `pushes` hold the file's present result, and returns a request that dates it.

        If a change gets in the way, it leaves no push, and is called again.
        """
        raise NotImplementedError

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        label, documents = self.server.client.label, self.server.documents.open
        older = self.pushes.get(path)
        try:
            async with (
                asyncio.timeout(CHECK_SECONDS),
                self._turns["" if self.one_at_a_time else path],
            ):
                while path in documents:
                    response = await self.prompt(path, tape)
                    if push := self.pushes.get(path):
                        if push is older:  # The tape may have come to hold the file since.
                            tape.record(push)
                        return CheckResult("prompted", [response], documents[path].version, push)
        except TimeoutError:
            raise ServerTimeout(f"{label} said nothing in {CHECK_SECONDS} s") from None
        raise ServerError(f"{path} was closed before {label} answered")

    def takes(self, path: str, push: Json) -> bool:
        """Whether a push, given by its parameters, can be the result that is awaited."""
        return True

    def on_message(self, event: Received) -> None:
        match event.method, event.path, event.message.get("params"):
            case "textDocument/publishDiagnostics", str(path), dict(push):
                if path in self.server.documents.open and self.takes(path, push):
                    self.pushes[path] = event

    def on_document(self, path: str, method: str) -> None:
        self.pushes.pop(path, None)
        self.stop_awaiting(None if self.one_at_a_time else path)

    def stop_awaiting(self, path: str | None = None) -> None:
        """Has one file, or all, prompted again."""
        self._awaited -= {path} if path else self._awaited
        self.server.capabilities.wake()

    def version(self, path: str) -> int | None:
        document = self.server.documents.open.get(path)
        return document.version if document else None

    async def until_pushed(self, path: str) -> None:
        """Waits for the file's push, unless a change gets in the way."""
        if path in self.server.documents.open:
            self._awaited.add(path)
            await self.server.until(lambda: path in self.pushes or path not in self._awaited)

    async def hover(self, path: str, tape: EventSink) -> Response:
        """A cheap question, which the server takes up after all that it has been told."""
        about: Json = {
            "textDocument": {"uri": self.server.documents.uri(path)},
            "position": {"line": 0, "character": 0},
        }
        return await self.server.client.request("textDocument/hover", about, tape, CHECK_SECONDS)
