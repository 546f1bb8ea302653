"""The start of a tape: as far as it is whole, or up to an event."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from ..errors import UnreadableTape, UsageError
from ..model.events import Entry, Gap, Output
from ..model.index import Indexed, Slice
from ..render.text import one_line, plural
from .proxy_events import with_outputs


class Rereadable:
    """A tape that is worked out anew each time that it is read."""

    def __init__(self, read: Callable[[], Iterable[Entry]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._read())


def beginning(tape: Iterable[Entry], last: int | None) -> tuple[Iterable[Entry], str]:
    """The tape with its outputs, up to the event `last`; and the loss, if a gap ends it sooner."""
    intact, loss = _until_gap(tape)
    intact = with_outputs(intact)
    if last is None:
        return intact, loss
    latest = 0
    if any((latest := entry.seq) >= last for entry in intact):
        return _while(
            lambda entry: entry.seq <= last or isinstance(entry.event, Output), intact
        ), ""
    if loss:
        return intact, loss
    raise UsageError(f"there is no event #{last}: the session ends at #{latest}")


def _until_gap(tape: Iterable[Entry]) -> tuple[Iterable[Entry], str]:
    entries = tape.select(Slice(("gap",))) if isinstance(tape, Indexed) else tape
    gap = next((entry.event for entry in entries if isinstance(entry.event, Gap)), None)
    if gap is None:
        return tape, ""
    loss = f"{plural(gap.lost, 'event')} could not be stored ({one_line(gap.cause)})"
    intact = _while(lambda entry: not isinstance(entry.event, Gap), tape)
    if not any(intact):
        raise UnreadableTape(f"the recording is incomplete from its start: {loss}")
    return intact, loss


def _while(holds: Callable[[Entry], bool], tape: Iterable[Entry]) -> Iterable[Entry]:
    return Rereadable(lambda: takewhile(holds, tape))
