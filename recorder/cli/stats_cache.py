"""Each session's figures, kept beside the log so that only what has grown is read again."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from ...replay.atomic_write import write_atomically
from ...replay.errors import LsptapeError
from ...replay.explain.stats.totals import Summary
from ..store.files import stats_cache
from ..store.log import TapeInfo
from ..store.snapshots import FOLD_CODE


class StatsCache:
    """One that is missing, damaged or made by other code only costs time."""

    def __init__(self, log: Path) -> None:
        self._path = stats_cache(log)
        self._summaries: dict[str, Summary] = {}
        with suppress(OSError, ValueError):
            kept = self._path.read_bytes()
            self._summaries = msgspec.msgpack.decode(kept, type=dict[str, Summary])
        self._stored = set(self._summaries)

    def get(self, tape: TapeInfo) -> Summary | None:
        return self._summaries.get(_key(tape))

    def put(self, tape: TapeInfo, summary: Summary) -> None:
        self._summaries[_key(tape)] = summary

    def save(self, tapes: Iterable[TapeInfo]) -> None:
        """Keeps the summaries of these tapes, as they are now."""
        current = {_key(tape): summary for tape in tapes if (summary := self.get(tape))}
        if current.keys() != self._stored:
            with suppress(OSError, LsptapeError):
                self._path.touch(mode=0o600)
                write_atomically(self._path, [msgspec.msgpack.encode(current)])


def _key(tape: TapeInfo) -> str:
    return f"{FOLD_CODE} {tape.started_at} {tape.events} {tape.name}"
