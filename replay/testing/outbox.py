"""What a served server has yet to say, and when."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ..model.events import Json


class Step(NamedTuple):
    """A message, or an exit status, that is due `at` a time.

    It also waits for all that it `awaits` to have happened, but only `until` then. Once it is
    taken, what it `marks` has happened.
    """

    what: Json | int
    at: float
    awaits: tuple[Hashable, ...] = ()
    until: float = 0
    marks: Hashable = None


class Outbox:
    """The steps of one script keep their order. Scripts do not wait for each other."""

    def __init__(self) -> None:
        self.happened: set[Hashable] = set()
        self._scripts: list[deque[Step]] = []

    def add(self, steps: Iterable[Step]) -> None:
        if script := deque(steps):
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
                said = step.what if isinstance(step.what, dict) else {}
                if "method" not in said and said.get("id", ()) == request:
                    self._scripts.remove(script)
                    self.add(list(script)[count:])
                    return True
        return False

    def _due(self, script: deque[Step]) -> float:
        step = script[0]
        return step.at if self.happened.issuperset(step.awaits) else max(step.at, step.until)
