"""Opening the session or cassette that a command is asked about."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from ...replay.cassette.format import Cassette
from ...replay.cassette.proxy_events import with_outputs
from ...replay.errors import UsageError
from ...replay.explain.turns import end_of_turn
from ...replay.model.events import Entry
from ...replay.model.index import Indexed, InMemory, backwards
from ..client.log import open_log
from ..client.places import Places
from .output import progress


def open_tape(session: str | None, cassette: Path | None) -> Iterable[Entry]:
    return with_outputs(Cassette(cassette) if cassette else open_log(Places.of()).tape(session))


def open_indexed(session: str | None, cassette: Path | None) -> Indexed:
    """The session or cassette, with an index. One that is not in the log is read whole."""
    tape = open_tape(session, cassette)
    return tape if isinstance(tape, Indexed) else InMemory(progress(tape, "Reading"))


def on_tape(file: str, cassette: Path | None) -> str:
    """The name that a tape has for a file. A cassette's files need not be here."""
    if cassette and not os.path.isabs(file):
        return posixpath.normpath(file)
    return Places.of().identify(file)


def event_at(tape: Indexed, at: int | None, turn: int | None) -> int:
    """The number of the event that `--at` or `--turn` names, or else of the last."""
    if at is not None and turn is not None:
        raise UsageError("give --at or --turn, not both")
    last = next(backwards(tape)).seq
    if at is not None and at > last:
        raise UsageError(f"there is no event #{at}: the session ends at #{last}")
    return at or (last if turn is None else end_of_turn(tape, turn))
