"""A tape made fit to share, even one that could not be exported."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from ..cassette.export import masked, masked_inputs
from ..cassette.masking import Machine, Masker
from ..cassette.player import first_difference
from ..errors import LsptapeError
from ..model.events import Decided, Entry, Offered
from ..model.index import InMemory

_CUT_WORD = re.compile(r"(?<!\S)\S+…")


def shareable(tape: list[Entry], machine: Machine) -> InMemory:
    """The tape, masked, with the decisions that were made then and never today's."""
    masker = Masker((entry.event for entry in tape), machine)
    with suppress(LsptapeError):
        if tape[-1].seq == len(tape) and first_difference(tape) is None:
            return InMemory(masked(tape, masker))
    return InMemory(_as_recorded(tape, masker))


def _as_recorded(tape: Iterable[Entry], masker: Masker) -> Iterator[Entry]:
    """Masks recorded outputs too. A word cut short goes: it may be half a secret."""
    for entry in masked_inputs(tape, masker):
        match entry.event:
            case Offered(text=text) as offer:
                yield replace(
                    entry, event=masker.mask(replace(offer, text=_CUT_WORD.sub("…", text)))
                )
            case Decided() as decided:
                yield replace(entry, event=masker.mask(decided))
            case _:
                yield entry
