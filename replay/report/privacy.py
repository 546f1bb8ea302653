"""A tape made fit to share, even one that could not be exported."""

from collections.abc import Iterable
from contextlib import suppress

from ..cassette.contents import Contents
from ..cassette.export import as_recorded, derived_again
from ..cassette.masking import Machine, Masker
from ..cassette.player import first_difference
from ..errors import LsptapeError
from ..model.events import Entry
from ..model.index import InMemory
from .reading import drained, whole


def shareable(tape: Iterable[Entry], machine: Machine) -> InMemory:
    """The tape, masked, with the decisions that were made then and never today's."""
    entries = whole(tape)
    contents = Contents(entry.event for entry in entries)
    masker = Masker((entry.event for entry in entries), machine, contents)
    with suppress(LsptapeError):
        if entries[-1].seq == len(entries) and first_difference(entries) is None:
            return InMemory(derived_again(drained(entries), masker))
    entries.clear()
    return InMemory(as_recorded(drained(whole(tape)), masker, strict=False))
