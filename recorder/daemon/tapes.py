"""The daemon's side of the log: it opens tapes, and never lets the log hold an answer up."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from secrets import token_hex
from typing import TypeVar

from ...replay.errors import LsptapeError
from ...replay.model.events import Entry, Started, Warned
from ...replay.model.index import backwards, numbered
from ..client.places import Places
from ..store import files
from ..store.appending import TapeEnd
from ..store.database import shows_damage
from ..store.live_tape import LiveTape
from ..store.log import Log, StoredTape
from ..store.snapshots import resume
from ..store.write_queue import WriteQueue
from .history import Replaced, replaced_by

COMMIT_SECONDS = 0.25
PATIENT_COMMIT_SECONDS = 10
CLOSE_SECONDS = 2

T = TypeVar("T")


class Tapes:
    """`warn` tells the open sessions of a problem with the log."""

    def __init__(self, places: Places, warn: Callable[[str], None]) -> None:
        self._places = places
        self._path = Path(places.log)
        self._loop = asyncio.get_running_loop()
        self._warn = warn
        self._open: set[str] = set()
        # Closed sessions stay here until the log has all of them.
        self._released: dict[str, LiveTape] = {}
        self._unheard: str | None = None
        self._queue = WriteQueue(self._path, lambda text: self._from_thread(self._tell, text))

    @property
    def trouble(self) -> str | None:
        return self._queue.trouble

    async def open(self) -> None:
        with suppress(OSError):  # A daemon of 0.1.0 leaves source text there, which nothing prunes.
            self._path.with_name("handover.json").unlink()
        await self.commit(patient=True)

    async def session_tape(self, name: str, host: str) -> tuple[LiveTape, float]:
        """The tape, resumed if the log has all of it, and when it was last written."""
        await self.commit()
        self._forget_stored()
        started, last_at = Started(name, self._places.root, host=host), 0.0
        if tape := self._released.pop(name, None):
            self._queue.hold(tape.progress, True)
            last_at = tape.last_at
        else:
            file = files.identity(self._path)
            try:
                tape, last_at = await asyncio.to_thread(self._resume, started)
            except Exception as error:  # Whatever is wrong with the past, the session goes on.
                tape = LiveTape(self._queue, started)
                await self._report_unresumed(error, file)
        self._open.add(name)
        if self._unheard:
            tape.record(Warned(self._unheard, self._unheard))
            self._unheard = None
        return tape, last_at

    async def edits_since(self, since: float, session: str) -> dict[str, float]:
        """When each file was last edited by any other session, for those edited after `since`."""

        def read(log: Log) -> dict[str, float]:
            edits = (e for tape, e in _edits_since(log, since) if tape.info.name != session)
            return {path: e.at for e in edits for path in getattr(e.event, "paths", ())}

        return await self._read(read) or {}

    async def replaced_since(self, seq: int, session: str) -> list[Replaced]:
        """The texts that all sessions' edits have replaced since an event of this session."""

        def read(log: Log) -> list[Replaced]:
            first = numbered(log.tape(session), seq)
            edits = _edits_since(log, first.at) if first else ()
            return [each for tape, edit in edits for each in replaced_by(tape, edit)]

        return await self._read(read) or []

    def server_tape(self, label: str) -> LiveTape:
        name = f"{label}~{time.strftime('%Y%m%d')}-{token_hex(4)}"
        return LiveTape(self._queue, Started(name, self._places.root, "server"))

    def release(self, tape: LiveTape) -> None:
        """The session is closed, and may be pruned. Its last few events can still follow."""
        self._forget_stored()
        self._open.discard(tape.started.session)
        self._released[tape.started.session] = tape
        self._queue.hold(tape.progress, False)

    async def commit(self, patient: bool = False) -> None:
        committed = self._loop.create_future()

        def wake() -> None:
            if not committed.done():
                committed.set_result(None)

        timer = self._loop.call_later(PATIENT_COMMIT_SECONDS if patient else COMMIT_SECONDS, wake)
        self._queue.flush(lambda: self._from_thread(wake))
        await committed
        timer.cancel()

    async def close(self) -> None:
        await asyncio.to_thread(self._queue.close, CLOSE_SECONDS)

    async def _read(self, read: Callable[[Log], T]) -> T | None:
        def attempt() -> T | None:
            with suppress(LsptapeError), closing(Log(self._path, COMMIT_SECONDS)) as log:
                return read(log)
            return None

        return await asyncio.to_thread(attempt)

    def _resume(self, started: Started) -> tuple[LiveTape, float]:
        """What cannot be continued is kept under another name: see `appending.start_tape`."""
        if self._path.exists():
            with closing(Log(self._path, COMMIT_SECONDS)) as log:
                stored = log.find(started.session)
                if stored and stored.info.is_resumable:
                    info = stored.info
                    end = TapeEnd(info.id, info.started_at, info.events)
                    # A tape's messages name the workspace by the path that it had then.
                    if (state := resume(stored)).root == started.root:
                        return LiveTape(self._queue, started, state, end), info.last_at
        return LiveTape(self._queue, started), 0

    async def _report_unresumed(self, error: Exception, file: int | None) -> None:
        if shows_damage(error.__cause__):
            with suppress(OSError):
                if news := await asyncio.to_thread(files.set_aside, self._path, file):
                    self._warn(news)
                    self._unheard = news
        elif not self.trouble:
            self._unheard = f"This session could not be resumed, so it starts anew: {error}"

    def _forget_stored(self) -> None:
        for name in [name for name, tape in self._released.items() if tape.progress.is_stored]:
            self._released.pop(name).detach()

    def _tell(self, text: str) -> None:
        if self._open:
            self._warn(text)
        elif text != self.trouble:  # Lasting trouble is told to each session as it opens.
            self._unheard = text

    def _from_thread(self, callback: Callable[..., None], *arguments: str) -> None:
        self._loop.call_soon_threadsafe(callback, *arguments)


def _edits_since(log: Log, since: float) -> list[tuple[StoredTape, Entry]]:
    """Each session's edits after a time, oldest first."""
    tapes = [StoredTape(log, i) for i in log.tapes() if i.is_resumable and i.last_at > since]
    edits = (
        (tape, edit)
        for tape in tapes
        for edit in takewhile(lambda entry: entry.at > since, backwards(tape, "edit"))
    )
    return sorted(edits, key=lambda each: each[1].at)
