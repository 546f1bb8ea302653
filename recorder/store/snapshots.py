"""Resuming a tape without folding all of it. A snapshot is only a cache."""

from functools import cache
from hashlib import blake2b
from pathlib import Path

import msgspec
import zstandard
from sqlalchemy import select

import replay
from recorder.store.log import StoredTape
from recorder.store.schema import events, snapshots
from replay.fold.state import State
from replay.fold.step import step
from replay.model.events import Decided, Offered


@cache
def fold_code() -> str:
    """Changes whenever the meaning of a snapshot could."""
    sources = sorted(Path(replay.__file__).parent.rglob("*.py"))
    return blake2b(b"".join(map(Path.read_bytes, sources)), digest_size=8).hexdigest()


def freeze(state: State) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(state), 1)


def resume(tape: StoredTape) -> State:
    with tape.log.connect() as connection:
        frozen = connection.scalar(
            select(snapshots.c.data).where(
                snapshots.c.tape == tape.info.id, snapshots.c.code == fold_code()
            )
        )
    state = msgspec.msgpack.decode(zstandard.decompress(frozen), type=State) if frozen else State()
    for entry in tape.where(events.c.seq > state.seq, events.c.kind.not_in(["offered", "decided"])):
        if not isinstance(entry.event, (Offered, Decided)):
            state.seq = entry.seq - 1
            step(state, entry.event)
    state.seq = tape.info.events
    return state
