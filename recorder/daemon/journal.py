"""The daemon's side of the log: it opens tapes, and never lets the log hold an answer up."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from recorder.client.places import Places
from recorder.store.log import Log
from recorder.store.snapshots import resume
from recorder.store.tape import LiveTape
from recorder.store.writer import Writer
from replay.errors import UnreadableTape
from replay.fold.state import State
from replay.model.events import Started

COMMIT_SECONDS = 0.25
PATIENT_COMMIT_SECONDS = 10


class Journal:
    def __init__(self, places: Places, warn: Callable[[str], None]) -> None:
        self._places = places
        self._loop = asyncio.get_running_loop()
        self._warn = warn
        self._writer = Writer(Path(places.log), self._on_trouble)
        self._log: Log | None = None

    @property
    def trouble(self) -> str | None:
        cause = self._writer.trouble
        return cause and f"The log cannot be written ({cause}); diagnostics go on, unrecorded."

    async def open(self) -> None:
        with suppress(UnreadableTape):  # The writer reports it, and keeps trying.
            await asyncio.to_thread(self._opened_log)

    async def session_tape(self, name: str, host: str) -> tuple[LiveTape, float]:
        """The tape, resumed if the log has it, and when it was last written."""
        await self.commit()
        try:
            state, last_at = await asyncio.to_thread(self._resume, name)
        except UnreadableTape:  # It may have a tape of this name, which must stay whole.
            name, state, last_at = f"{name}~{token_hex(3)}", None, 0
        return LiveTape(self._writer, Started(name, self._places.root, host=host), state), last_at

    def server_tape(self, label: str) -> LiveTape:
        name = f"{label}~{time.strftime('%Y%m%d')}-{token_hex(4)}"
        return LiveTape(self._writer, Started(name, self._places.root, "server"))

    async def commit(self, patient: bool = False) -> None:
        committed = self._loop.create_future()

        def wake() -> None:
            if not committed.done():
                committed.set_result(None)

        timer = self._loop.call_later(PATIENT_COMMIT_SECONDS if patient else COMMIT_SECONDS, wake)
        self._writer.flush(lambda: self._from_thread(wake))
        await committed
        timer.cancel()

    async def close(self) -> None:
        await asyncio.to_thread(self._writer.close, 5)
        if self._log:
            self._log.close()

    def _opened_log(self) -> Log:
        self._log = self._log or Log(Path(self._places.log), COMMIT_SECONDS)
        return self._log

    def _resume(self, name: str) -> tuple[State | None, float]:
        stored = self._opened_log().find(name)
        return (resume(stored), stored.info.last_at) if stored else (None, 0)

    def _on_trouble(self, cause: str) -> None:
        self._from_thread(lambda: self._warn(self.trouble) if self.trouble else None)

    def _from_thread(self, callback: Callable[[], None]) -> None:
        self._loop.call_soon_threadsafe(callback)
