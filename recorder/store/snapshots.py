"""Resuming a tape without folding all of it. A snapshot is only a cache."""

from hashlib import blake2b
from pathlib import Path

import msgspec
import zstandard
from sqlalchemy import select

from ... import replay
from ...replay.fold.state import State
from ...replay.fold.step import step_stored
from ...replay.model.index import Slice
from .appending import Snapshot
from .log import StoredTape
from .schema import snapshots

# Changes whenever the meaning of a snapshot could. Taken now: an upgrade may replace the files.
FOLD_CODE = blake2b(
    b"".join(map(Path.read_bytes, sorted(Path(replay.__file__).parent.rglob("*.py")))),
    digest_size=8,
).hexdigest()


def freeze(state: State) -> Snapshot | None:
    try:
        packed = msgspec.msgpack.encode(state)
    except (OverflowError, UnicodeEncodeError):  # A server's number or a file's name can do this.
        return None
    return Snapshot(FOLD_CODE, zstandard.ZstdCompressor(1, write_checksum=True).compress(packed))


def thaw(data: bytes) -> State | None:
    try:
        packed = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        return msgspec.msgpack.decode(packed, type=State)
    except (zstandard.ZstdError, ValueError, TypeError):
        return None


def resume(tape: StoredTape) -> State:
    with tape.log.connect() as connection:
        data = connection.scalar(
            select(snapshots.c.data).where(
                snapshots.c.tape == tape.info.id, snapshots.c.code == FOLD_CODE
            )
        )
    state = (data and thaw(data)) or State()
    for entry in tape.select(Slice(first=state.seq + 1)):
        step_stored(state, entry)
    state.seq = tape.info.events
    return state
