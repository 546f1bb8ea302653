"""A tape made fit to share, even one that could not be exported."""

from contextlib import suppress

from ..cassette.contents import Contents
from ..cassette.export import as_recorded, derived_again
from ..cassette.masking import Machine, Masker
from ..cassette.player import first_difference
from ..errors import LsptapeError
from ..model.events import Entry
from ..model.index import InMemory


def shareable(tape: list[Entry], machine: Machine) -> InMemory:
    """The tape, masked, with the decisions that were made then and never today's."""
    events = [entry.event for entry in tape]
    masker = Masker(events, machine, Contents(events))
    with suppress(LsptapeError):
        if tape[-1].seq == len(tape) and first_difference(tape) is None:
            return InMemory(derived_again(tape, masker))
    return InMemory(as_recorded(tape, masker, strict=False))
