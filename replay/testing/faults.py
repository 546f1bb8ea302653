"""Timing and failures that `serve` adds on request, to test a client's handling of them."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..errors import UsageError
from .outbox import Outgoing

CRASH_STATUS = 1


class Faults(NamedTuple):
    """A method may be the client's, which stands for all that it causes, or the server's."""

    pace: bool = False
    delay: Mapping[str, float] = {}
    drop: Collection[str] = ()
    crash: Collection[str] = ()

    @property
    def methods(self) -> set[str]:
        return {*self.delay, *self.drop, *self.crash}

    def applied(self, cause: str, steps: list[Outgoing]) -> Iterator[list[Outgoing]]:
        """The scripts for what a client's method causes. A delayed message holds up no other."""
        script = []
        for step in [] if cause in self.drop else steps:
            method = str(step.message.get("method"))
            at = step.at + self.delay.get(cause, 0) + self.delay.get(method, 0)
            step = step._replace(at=at, what=CRASH_STATUS if method in self.crash else step.what)
            if method in self.drop:
                continue
            if method in self.delay:
                yield [step]
            else:
                script.append(step)
        yield script

    def check(self, recorded: Collection[str]) -> None:
        """Refuses a misspelled method, with which a test would prove nothing."""
        for method, seconds in self.delay.items():
            if not 0 <= seconds < math.inf:
                raise UsageError(f"cannot delay {method} by {seconds} seconds")
        for method in sorted(self.methods.difference(recorded)):
            from difflib import get_close_matches

            from lsprotocol.types import METHOD_TO_TYPES  # Slow, and seldom needed.

            if method not in METHOD_TO_TYPES:
                closest = ", ".join(get_close_matches(method, recorded, cutoff=0))
                raise UsageError(f"no method is called {method}; the cassette has {closest}")


NO_FAULTS = Faults()


def parse_delays(delays: Iterable[str]) -> dict[str, float]:
    parsed = {}
    for each in delays:
        method, _, seconds = each.partition("=")
        try:
            parsed[method] = float(seconds)
        except ValueError:
            raise UsageError(f"--delay takes METHOD=SECONDS, not {each!r}") from None
    return parsed
