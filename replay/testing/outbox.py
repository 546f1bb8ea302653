"""What a served server has yet to say, and when."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ..model.events import Json
from ..protocol.sync import PUSH
from ..protocol.uris import document_uri


class Outgoing(NamedTuple):
    """A message, or an exit status, that is due `at` a time.

    It also waits for all that it `awaits` to have happened, but only `until` then. Once it is
    taken, what it `marks` has happened.
    """

    what: Json | int
    at: float
    awaits: tuple[Hashable, ...] = ()
    until: float = 0
    marks: Hashable = None

    @property
    def message(self) -> Json:
        return self.what if isinstance(self.what, dict) else {}


class Outbox:
    """The steps of one script keep their order. Scripts do not wait for each other."""

    def __init__(self) -> None:
        self.happened: set[Hashable] = set()
        self._scripts: list[deque[Outgoing]] = []
        self._last_push: dict[str | None, float] = {}

    def add(self, steps: Iterable[Outgoing]) -> None:
        if script := deque(map(self._in_order, steps)):
            self._scripts.append(script)

    @property
    def next_due(self) -> float | None:
        return min(map(self._due, self._scripts), default=None)

    def take(self, now: float) -> list[Json | int]:
        taken = []
        while ready := [script for script in self._scripts if self._due(script) <= now]:
            script = min(ready, key=lambda script: script[0].at)
            step = script.popleft()
            taken.append(step.what)
            self.happened.add(step.marks)
            self._scripts = list(filter(None, self._scripts))
        return taken

    def stop_awaiting(self) -> None:
        self.happened.update(key for s in self._scripts for step in s for key in step.awaits)

    def withdraw_reply(self, request: object) -> bool:
        """Takes out the reply to a request and the steps before it. False if it has gone out."""
        for script in self._scripts:
            for count, step in enumerate(script, start=1):
                if "method" not in step.message and step.message.get("id", ()) == request:
                    self._scripts.remove(script)
                    self.add(list(script)[count:])
                    return True
        return False

    def _in_order(self, step: Outgoing) -> Outgoing:
        """The diagnostics of an old text must not come after those of a newer one."""
        if step.message.get("method") != PUSH:
            return step
        uri = document_uri(step.message)
        self._last_push[uri] = max(step.at, self._last_push.get(uri, 0))
        return step._replace(at=self._last_push[uri])

    def _due(self, script: deque[Outgoing]) -> float:
        step = script[0]
        return step.at if self.happened.issuperset(step.awaits) else max(step.at, step.until)
