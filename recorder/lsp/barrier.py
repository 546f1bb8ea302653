"""Results from a server that pushes only what differs from its last push, so nothing if clean."""

from typing import TYPE_CHECKING

from ...replay.model.events import Received
from .client import EventSink, Response
from .diagnostics import Checker, CheckResult

if TYPE_CHECKING:
    from .server import Server


class BarrierChecker(Checker):
    """A file's result is its latest push, or none, once a barrier shows that no other is due."""

    def __init__(self, server: "Server") -> None:
        super().__init__(server)
        self.pushes: dict[str, Received] = {}

    async def barrier(self, path: str, tape: EventSink) -> Response:
        """A request that is answered only after the file's push for the present texts, if any."""
        raise NotImplementedError

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        earlier = self.pushes.get(path)
        response = await self.barrier(path, tape)
        if (push := self.pushes.get(path)) is None:
            return CheckResult("barrier", [response])
        if push is earlier and tape in self.server.holders(path):  # It may have come before `tape`.
            tape.record(push)
        return CheckResult("barrier", [response], 0, push)

    async def peek_again(self, path: str, text: str) -> CheckResult:
        """A baseline is the push, or its lack: the reply holds no diagnostics."""
        return (await super().peek_again(path, text))._replace(responses=[])

    def on_message(self, event: Received) -> None:
        if event.method == "textDocument/publishDiagnostics" and event.path is not None:
            self.pushes[event.path] = event
