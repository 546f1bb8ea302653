"""Whose edit each change on disk is."""

from itertools import count
from typing import NamedTuple

from recorder.workspace.disk import Change

MAX_UNCLAIMED = 10_000


class Mark(NamedTuple):
    """A moment in the order of changes, and the commit checked out then, if it is known."""

    tick: int
    head: bytes | None = None


class Claims:
    """A change may be noticed before its maker reports it. Until then, it is nobody's."""

    def __init__(self) -> None:
        self._ticks = count(1)
        self._unclaimed: dict[str, tuple[int, Change]] = {}

    def tick(self) -> int:
        return next(self._ticks)

    def add(self, changes: list[Change]) -> None:
        tick = self.tick()
        for change in changes:
            self._unclaimed.pop(change.path, None)
            self._unclaimed[change.path] = tick, change
        while len(self._unclaimed) > MAX_UNCLAIMED:
            del self._unclaimed[next(iter(self._unclaimed))]

    def since(self, mark: Mark) -> list[str]:
        return [path for path, (tick, _) in self._unclaimed.items() if tick > mark.tick]

    def take(self, paths: list[str]) -> list[Change]:
        return [self._unclaimed.pop(path)[1] for path in paths if path in self._unclaimed]
