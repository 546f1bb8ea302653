"""A client hands some values back to the server that made them. A live server must get its own."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from ....replay.model.events import Json
from ....replay.testing.matching import fingerprint
from .changes import identity

# Each field that carries such a value back, and the field of an answer that gave it.
_GIVEN_AS = {"data": "data", "arguments": "arguments", "previousResultId": "resultId"}


class Handles:
    def __init__(self) -> None:
        self._live: dict[bytes, Any] = {}

    def learn(self, recorded: Any, live: Any, path: str | None) -> None:
        """Pairs the values of two answers about one file."""
        given: dict[bytes, deque[Any]] = defaultdict(deque)
        for owner, name in _handles(live):
            given[fingerprint([name, identity(owner)])].append(owner[name])
        for owner, name in _handles(recorded):
            if values := given[fingerprint([name, identity(owner)])]:
                self._live[_key(name, owner[name], path)] = values.popleft()

    def swapped(self, value: Any, path: str | None) -> Any:
        """Recorded parameters, with the live server's values in them."""
        if isinstance(value, list):
            return [self.swapped(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            name: self._live.get(_key(_GIVEN_AS[name], item, path), item)
            if name in _GIVEN_AS
            else self.swapped(item, path)
            for name, item in value.items()
        }


def _key(name: str, value: Any, path: str | None) -> bytes:
    """A result's id means something only together with its file."""
    return fingerprint([name, value, path if name == "resultId" else None])


def _handles(value: Any) -> Iterator[tuple[Json, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _handles(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name in _GIVEN_AS.values():
                yield value, name
            else:
                yield from _handles(item)
