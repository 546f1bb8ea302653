"""Whose edit each change on disk is."""

import time
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from ..client.places import digest
from ..workspace.disk import Change

MAX_UNCLAIMED = 10_000


class Mark(NamedTuple):
    """A moment in the order of changes, and the commit checked out then, if it is known."""

    tick: int
    head: bytes | None = None


class Claim(NamedTuple):
    """A file's latest reported edit, for sessions that were not loaded to hear of it."""

    path: str
    session: str
    at: float
    text_digest: str

    def is_of(self, text: str | None) -> bool:
        return self.text_digest == digest(text or "")


class Claims:
    """A change may be noticed before its maker reports it. Until then, it is nobody's."""

    def __init__(self, unclaimed: list[Change], made: Iterable[Claim]) -> None:
        self._ticks = count(1)
        self._unclaimed: dict[str, tuple[int, Change]] = {}
        self._made = {claim.path: claim for claim in made}
        self.add(unclaimed)

    @property
    def unclaimed(self) -> list[Change]:
        return [change for _, change in self._unclaimed.values()]

    @property
    def made(self) -> list[Claim]:
        return list(self._made.values())

    def make(self, path: str, session: str, text: str | None) -> None:
        self._made.pop(path, None)
        self._made[path] = Claim(path, session, time.time(), digest(text or ""))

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
