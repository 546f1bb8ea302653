"""Looking events up on a tape without reading all of it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, Protocol, runtime_checkable

from .events import Entry

END = 2**62

by_number = attrgetter("seq")


class Slice(NamedTuple):
    """The events from `first` to `last` of any of `kinds` whose own `path` field is `path`."""

    kinds: tuple[str, ...] = ()
    path: str | None = None
    first: int = 1
    last: int = END
    newest_first: bool = False


@runtime_checkable
class Indexed(Protocol):
    def select(self, wanted: Slice) -> Iterator[Entry]: ...

    def holes(self) -> list[range]:
        """The runs of numbers that no event has."""
        ...


class InMemory:
    """An index for a tape that has none, such as a cassette."""

    def __init__(self, tape: Iterable[Entry]) -> None:
        self.entries = list(tape)
        self._by_kind_and_path: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            path = getattr(entry.event, "path", None)
            for key in {(kind, each) for kind in ("", entry.event.kind) for each in (None, path)}:
                self._by_kind_and_path[key].append(entry)

    def select(self, wanted: Slice) -> Iterator[Entry]:
        runs = []
        for kind in wanted.kinds or ("",):
            entries = self._by_kind_and_path[kind, wanted.path]
            start = bisect_left(entries, wanted.first, key=by_number)
            places = range(start, bisect_right(entries, wanted.last, key=by_number))
            runs.append(
                map(entries.__getitem__, reversed(places) if wanted.newest_first else places)
            )
        return iter(merge(*runs, key=by_number, reverse=wanted.newest_first))

    def holes(self) -> list[range]:
        numbers = [0, *map(by_number, self.entries)]
        return [range(a + 1, b) for a, b in pairwise(numbers) if b > a + 1]


def indexed(tape: Iterable[Entry]) -> Indexed:
    return tape if isinstance(tape, Indexed) else InMemory(tape)


def numbered(tape: Indexed, seq: int) -> Entry | None:
    return next(tape.select(Slice(first=seq, last=seq)), None)


def backwards(
    tape: Indexed, *kinds: str, path: str | None = None, first: int = 1, last: int = END
) -> Iterator[Entry]:
    return tape.select(Slice(kinds, path, first, last, newest_first=True))
