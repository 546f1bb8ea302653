"""The recording process: it writes one tape to the workspace's log, with no daemon."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from secrets import token_hex

from recorder.client.places import Places
from recorder.proxy.tap import Piece
from recorder.proxy.transcriber import Transcriber
from recorder.store.writer import Writer
from replay.model.events import Entry, ServerStarted, Started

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
    name = session or f"{server}-{time.strftime('%Y%m%d-%H%M%S')}-{token_hex(2)}"
    tape, numbers = Started(name, places.root, "proxy"), count(1)
    writer, transcriber = Writer(Path(places.log), _tell), Transcriber(places.root, server)
    opening = tape, ServerStarted(server, command)
    writer.append(tape, *(Entry(next(numbers), started_at, event) for event in opening))
    for pieces in parcels:
        entries = [
            Entry(next(numbers), at, event)
            for kind, at, data in pieces
            for event in transcriber.events(kind, data)
        ]
        writer.append(tape, *entries)
    stored = threading.Event()
    writer.flush(stored.set)
    stored.wait()
    on_stored()
    writer.close(PATIENCE_SECONDS)


def _tell(cause: str) -> None:
    with suppress(OSError):
        print(f"lsptape: the log cannot be written ({cause}); traffic goes on", file=sys.stderr)
