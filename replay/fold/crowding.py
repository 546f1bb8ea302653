"""The diagnostics that an answer had no room for.

A tape that was exported for some files lacks the others that took the room, so it is told which
those were. Such a tape gives other ids, so each is stored as its place among its file's.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from ..model.diagnostic import Diagnostic
from ..model.events import CrowdedOut, Limit

Row = tuple[str, Diagnostic]


def stored(rows: Iterable[Row], limits: Mapping[Row, Limit]) -> CrowdedOut:
    """`rows` are all that an answer could have shown, and `limits` cut some of them."""
    found: CrowdedOut = {}
    for row, place in _with_places(rows if limits else ()):
        if row in limits:
            found.setdefault(row[0], {})[place] = limits[row]
    return found


def restored(rows: Iterable[Row], given: CrowdedOut) -> dict[Row, Limit]:
    """The `limits` that were `stored`."""
    places = _with_places(rows)
    return {row: given[row[0]][place] for row, place in places if place in given.get(row[0], ())}


def _with_places(rows: Iterable[Row]) -> Iterator[tuple[Row, int]]:
    counts = Counter[str]()
    for row in rows:
        counts[row[0]] += 1
        yield row, counts[row[0]]
