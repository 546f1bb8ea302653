"""Where two answers differ."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from ....replay.cassette.placeholders import PLACEHOLDER, is_masked_form
from ....replay.fold.matching import shared_start
from ....replay.testing.matching import fingerprint

_NAMES = ("label", "title", "name", "message")


class Unordered(list[Any]):
    """A list whose order has no meaning."""


class FieldChange(Struct, frozen=True):
    """A value that was `recorded`, and what it is `now`. None stands for one that is absent."""

    field: str
    recorded: Any
    now: Any


def changes(recorded: Any, now: Any, field: str = "") -> Iterator[FieldChange]:
    if isinstance(recorded, dict) and isinstance(now, dict) and not _is_range(recorded):
        for name in recorded | now:
            yield from changes(recorded.get(name), now.get(name), f"{field}.{name}".lstrip("."))
    elif isinstance(recorded, list) and isinstance(now, list) and recorded != now:
        yield from _list_changes(recorded, now, field)
    elif isinstance(recorded, str) and isinstance(now, str):
        if not is_masked_form(recorded, now):
            yield FieldChange(field, recorded, now)
    elif recorded != now:
        yield FieldChange(field, recorded, now)


def identity(item: Any) -> tuple[Any, ...]:
    """What tells an item from the others in its list, though the rest of it may change."""
    if not isinstance(item, dict):
        return ()
    return next((item[name] for name in _NAMES if name in item), None), item.get("range")


def _list_changes(recorded: list[Any], now: list[Any], field: str) -> Iterator[FieldChange]:
    """Pairs items that are equal, then those that are alike. The rest have gone, or are new."""
    if all(isinstance(item, int) for item in recorded + now):
        start = shared_start(recorded, now)
        yield FieldChange(f"{field}[{start}:]", recorded[start:], now[start:])
        return
    left, right = dict(enumerate(recorded)), dict(enumerate(now))
    pairs = _take_pairs(left, right, lambda item: item)
    pairs += _take_masked_pairs(left, right)
    pairs += _take_pairs(left, right, lambda item: identity(item) or item)
    pairs += _take_pairs(left, right, lambda item: _place(item) or item)
    if len(recorded) == len(now) == len(pairs) + 1:
        pairs.append((left.popitem()[0], right.popitem()[0]))
    found = [c for a, b in sorted(pairs) for c in changes(recorded[a], now[b], f"{field}[{a}]")]
    found += [FieldChange(f"{field}[{index}]", item, None) for index, item in left.items()]
    found += [FieldChange(f"{field}[{index}]", None, item) for index, item in right.items()]
    if not (found or isinstance(recorded, Unordered)):
        moved = sorted(a for a, b in pairs if a != b)[:1]
        found = [FieldChange(f"{field}[{a}], in another order", recorded[a], now[a]) for a in moved]
    yield from found


def _take_pairs(
    left: dict[int, Any], right: dict[int, Any], key: Callable[[Any], Any]
) -> list[tuple[int, int]]:
    waiting: dict[bytes, deque[int]] = defaultdict(deque)
    for index, item in right.items():
        waiting[fingerprint(key(item))].append(index)
    pairs = [(a, found.popleft()) for a in left if (found := waiting[fingerprint(key(left[a]))])]
    for a, b in pairs:
        del left[a], right[b]
    return pairs


def _take_masked_pairs(left: dict[int, Any], right: dict[int, Any]) -> list[tuple[int, int]]:
    pairs = []
    for a in [a for a in left if PLACEHOLDER.search(fingerprint(left[a]).decode())]:
        if (b := next((b for b in right if not any(changes(left[a], right[b]))), None)) is not None:
            del left[a], right[b]
            pairs.append((a, b))
    return pairs


def _place(item: Any) -> Any:
    return (item.get("uri"), item["range"]) if isinstance(item, dict) and "range" in item else None


def _is_range(value: dict[str, Any]) -> bool:
    return value.keys() == {"start", "end"}
