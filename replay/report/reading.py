"""Holding a whole tape in memory, with each text once."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..model.events import Entry, Seen, Sent


def with_shared_texts(tape: Iterable[Entry]) -> Iterator[Entry]:
    """Makes equal texts one object. Each sweep sends a server the edited files again, twice."""
    texts: dict[str, str] = {}
    for entry in tape:
        match entry.event:
            case Seen(text=str(text)):
                seen = replace(entry.event, text=texts.setdefault(text, text))
                entry = replace(entry, event=seen)
            case (
                Sent(message={"params": {"contentChanges": [{"text": str(text)} as holder]}})
                | Sent(message={"params": {"textDocument": {"text": str(text)} as holder}})
            ):
                holder["text"] = texts.setdefault(text, text)
        yield entry
