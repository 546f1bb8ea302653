"""The recording process: it writes one tape to the workspace's log, with no daemon."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from secrets import token_hex

from ...replay.model.events import Entry, Gap, Input, ServerStarted, Started
from ..client.places import Places
from ..client.renames import claim_log
from ..store.compression import storable
from ..store.write_queue import MAX_STALLED_BYTES, WriteQueue
from ..store.writer import TapeProgress
from .tap import Piece
from .transcriber import Transcriber

# How long a log that cannot be written is tried again, after the client has gone.
PATIENCE_SECONDS = 30


def record(
    parcels: Iterable[list[Piece]],
    command: list[str],
    session: str | None,
    started_at: float,
    on_stored: Callable[[], None],
) -> None:
    places, server = Places.of(), os.path.basename(command[0])
    claim_log(places)
    name = session or f"{server}-{time.strftime('%Y%m%d-%H%M%S')}-{token_hex(2)}"
    progress = TapeProgress(storable(Started(name, places.root, "proxy")))
    queue, transcriber = WriteQueue(Path(places.log), _tell), Transcriber(places.root, server)

    def store(at: float, events: Iterable[Input]) -> None:
        match list(events):
            case [Gap(lost=lost, cause=cause)]:
                queue.skip(progress, lost, cause)
            case [_, *_] as found:
                numbered = enumerate(found, progress.last_seq + 1)
                queue.append(progress, [Entry(seq, at, event) for seq, event in numbered])
        if queue.queued_bytes > MAX_STALLED_BYTES / 2:  # Here, waiting delays nobody.
            queue.wait()

    store(started_at, [progress.started, ServerStarted(server, command)])
    for pieces in parcels:
        for kind, at, data in pieces:
            store(at, transcriber.transcribe(kind, data))
    queue.hold(progress, False)
    queue.wait()
    on_stored()
    queue.close(PATIENCE_SECONDS)


@cache  # Once is enough, however often the trouble comes back.
def _tell(sentence: str) -> None:
    with suppress(OSError):
        print(f"lsptape: {sentence}", file=sys.stderr)
