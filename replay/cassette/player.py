"""Replay: takes a tape's inputs alone, derives every output again, and compares."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..errors import UnreadableTape
from ..fold.state import State
from ..fold.step import step
from ..model.events import (
    Configured,
    Confirmed,
    Decided,
    Entry,
    Gap,
    Input,
    Offered,
    Output,
    Started,
)
from ..render.text import one_line
from .transcript import describe, transcript

Overrides = Mapping[str, Any]


class PlayedInput(NamedTuple):
    """An input (with any overrides applied), and what followed it then and now."""

    entry: Entry
    recorded: list[Output]
    derived: list[Output]

    @property
    def differs(self) -> bool:
        """The wording of a reason may change between releases; text and verdicts may not."""
        if self.recorded == self.derived:
            return False
        if len(self.recorded) != len(self.derived):
            return True
        return any(
            then != now and describe(then) != describe(now)
            for then, now in zip(self.recorded, self.derived, strict=True)
        )


def play(tape: Iterable[Entry], overrides: Overrides | None = None) -> Iterator[PlayedInput]:
    state = State()
    current: PlayedInput | None = None
    for entry in tape:
        event = entry.event
        if isinstance(event, (Offered, Decided)):
            if current:
                current.recorded.append(event)
                if isinstance(event, Offered) and not event.text and event.call in state.offers:
                    # There was nothing to confirm then. The client would have confirmed this.
                    yield current
                    confirmed = Confirmed(event.call)
                    current = PlayedInput(
                        replace(entry, event=confirmed), [], [*step(state, confirmed)]
                    )
            continue
        if current:
            yield current
        if isinstance(event, Gap):
            raise UnreadableTape(
                f"the recording is incomplete: {event.lost} events were lost before "
                f"#{entry.seq} ({one_line(event.cause)})"
            )
        given: Input = event
        if overrides and isinstance(event, Configured):
            given = replace(event, rules=event.rules.changed(overrides))
            entry = replace(entry, event=given)
        current = PlayedInput(entry, [], [*step(state, given)])
    if current:
        yield current


def rederive(tape: Iterable[Entry], overrides: Overrides | None = None) -> Iterator[Entry]:
    """The tape as today's fold would have recorded it."""
    return renumbered(play(tape, overrides))


def renumbered(played: Iterable[PlayedInput]) -> Iterator[Entry]:
    """Each input and the outputs that it now causes, numbered from 1."""
    timed = (
        (each.entry.at, event) for each in played for event in (each.entry.event, *each.derived)
    )
    return (Entry(seq, at, event) for seq, (at, event) in enumerate(timed, start=1))


def first_difference(tape: Iterable[Entry], overrides: Overrides | None = None) -> int | None:
    """The number of the first input whose outputs changed. Reads the tape to its end.

    No agent heard what a proxied client would have been told, so its wording may change.
    """
    differing, was_heard = [], True
    for each in play(tape, overrides):
        if isinstance(each.entry.event, Started):
            was_heard = each.entry.event.role != "proxy" or bool(overrides)
        if (each if was_heard else _without_wording(each)).differs:
            differing.append(each.entry.seq)
    return differing[0] if differing else None


def _without_wording(played: PlayedInput) -> PlayedInput:
    recorded, derived = (
        [replace(each, text="") if isinstance(each, Offered) else each for each in outputs]
        for outputs in (played.recorded, played.derived)
    )
    return PlayedInput(played.entry, recorded, derived)


def diff(then: Iterable[Entry], now: Iterable[Entry], label: str = "replayed") -> list[str]:
    lines = list(transcript(then)), list(transcript(now))
    return list(unified_diff(*lines, "recorded", label, lineterm=""))
