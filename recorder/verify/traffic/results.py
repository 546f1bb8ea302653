"""What a verification found, and how it reads."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any, Literal

from msgspec import Struct

from ....replay.fold.matching import shared_start
from ....replay.render.text import one_line, some
from ....replay.testing.matching import fingerprint
from .changes import FieldChange

Outcome = Literal["same", "slower", "different", "skipped"]

# An answer is slower if it takes both this many times as long, and this much longer.
SLOWER_TIMES, SLOWER_MS = 2, 100
MAX_LINES = 40
_WIDTH, _LEAD = 200, 40


class Result(Struct, frozen=True, omit_defaults=True):
    """One request, or one file's diagnostics for one state of the texts."""

    event: int
    method: str
    place: str
    outcome: Outcome
    changes: list[FieldChange] = []
    recorded_ms: float | None = None
    ms: float | None = None
    reason: str = ""

    @classmethod
    def of(
        cls,
        event: int,
        method: str,
        place: str,
        changes: list[FieldChange],
        seconds: tuple[float, float] | None,
    ) -> "Result":
        """A result with its outcome. `seconds` is how long it took in the recording, and now."""
        if seconds is None:
            return cls(event, method, place, "different" if changes else "same", changes)
        then, now = (round(max(each, 0) * 1000, 1) for each in seconds)
        is_slower = now >= max(then * SLOWER_TIMES, then + SLOWER_MS)
        outcome: Outcome = "different" if changes else "slower" if is_slower else "same"
        return cls(event, method, place, outcome, changes, then, now)


class Verification(Struct, frozen=True):
    """`workspace` is the folder that was copied, if any."""

    results: list[Result]
    workspace: str | None
    recorded_version: str
    version: str

    @property
    def outcome(self) -> Outcome:
        if self.having("different"):
            return "different"
        return "slower" if self.having("slower") else "same"

    def having(self, outcome: Outcome) -> list[Result]:
        return [result for result in self.results if result.outcome == outcome]

    @property
    def counts(self) -> str:
        counted = Counter(result.outcome for result in self.results)
        return ", ".join(
            f"{counted[o]} {o}" for o in ("different", "slower", "same", "skipped") if counted[o]
        )

    def lines(self) -> Iterator[str]:
        """Each result but those that are the same. Repeats of a difference share its lines."""
        alike: dict[bytes, list[Result]] = defaultdict(list)
        for result in self.results:
            if result.outcome != "same":
                alike[fingerprint(_gist(result))].append(result)
        for first, *rest in alike.values():
            again = f" (also at {some([f'#{r.event}' for r in rest], 5)})" if rest else ""
            title = f"#{first.event} {first.method} {first.place}".rstrip()
            yield one_line(f"{title}: {_verdict(first)}{again}")
            body = [line for change in first.changes for line in _change_lines(change)]
            yield from body[:MAX_LINES]
            if len(body) > MAX_LINES:
                yield f"  and {len(body) - MAX_LINES} more lines, which --json has"
        if self.version != self.recorded_version:
            was, now = self.recorded_version or "unnamed", self.version or "unnamed"
            yield one_line(f"The server was {was}, and is {now}.")


def _gist(result: Result) -> object:
    """What results have in common that share their lines."""
    if result.outcome == "different":
        return result.method, result.place, result.changes, result.reason
    return result.reason or result.event


def _verdict(result: Result) -> str:
    if result.outcome == "slower":
        return f"slower, from {result.recorded_ms:,.0f} ms to {result.ms:,.0f} ms"
    return f"{result.outcome}: {result.reason}" if result.reason else result.outcome


def _change_lines(change: FieldChange) -> Iterator[str]:
    then, now = change.recorded, change.now
    yield one_line(f"@ {change.field}")
    if isinstance(then, str) and isinstance(now, str) and "\n" in then + now:
        lines = list(unified_diff(then.split("\n"), now.split("\n"), n=0, lineterm=""))[2:]
        yield from (f"{x[0]} {one_line(x[1:], _WIDTH)}" for x in lines if not x.startswith("@"))
        return
    texts = {sign: _text(value) for sign, value in (("-", then), ("+", now)) if value is not None}
    # What long values share at their start would crowd out the difference.
    is_long = len(texts) == 2 and max(map(len, texts.values())) > _WIDTH
    skip = max(0, shared_start(*texts.values()) - _LEAD) if is_long else 0
    for sign, text in texts.items():
        yield f"{sign} {'…' * bool(skip)}{one_line(text[skip:], _WIDTH)}"


def _text(value: Any) -> str:
    return json.dumps(_with_short_ranges(value), ensure_ascii=False)


def _with_short_ranges(value: Any) -> Any:
    match value:
        case {
            "start": {"line": line, "character": character},
            "end": {"line": end_line, "character": end_character},
        }:
            return f"{line}:{character}-{end_line}:{end_character}"
        case dict():  # Short fields first, so that a cut loses little.
            fields = ((name, _with_short_ranges(item)) for name, item in value.items())
            return dict(sorted(fields, key=lambda each: isinstance(each[1], dict | list)))
        case list():
            return [*map(_with_short_ranges, value)]
    return value
