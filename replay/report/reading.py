"""Holding a whole tape in memory, and no more than once."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from ..errors import UsageError
from ..model.events import Entry, Seen, Sent
from ..model.index import Indexed, backwards
from ..protocol.sync import text_holder

# The page holds every event, and a browser holds the page.
MAX_EVENTS = 500_000


def whole(tape: Iterable[Entry]) -> deque[Entry]:
    if not isinstance(tape, Indexed) or next(backwards(tape)).seq <= MAX_EVENTS:
        entries = deque(islice(_with_shared_texts(tape), MAX_EVENTS + 1))
        if len(entries) <= MAX_EVENTS:
            return entries
    raise UsageError(
        f"the session has over {MAX_EVENTS:,} events, which is more than a report holds; "
        "use `lsptape why`, `lsptape log` and `lsptape stats`"
    )


def drained(entries: deque[Entry]) -> Iterator[Entry]:
    """Lets each entry go as it is read, to make room for what is made of it."""
    while entries:
        yield entries.popleft()


def _with_shared_texts(tape: Iterable[Entry]) -> Iterator[Entry]:
    """Makes equal texts one object. Each sweep sends a server the edited files again, twice."""
    texts: dict[str, str] = {}
    for entry in tape:
        match entry.event:
            case Seen(text=str(text)):
                seen = replace(entry.event, text=texts.setdefault(text, text))
                entry = replace(entry, event=seen)
            case Sent(message=message) if holder := text_holder(message):
                if isinstance(text := holder["text"], str):
                    holder["text"] = texts.setdefault(text, text)
        yield entry
