"""Recording every start of one server, and making cassettes of them once the tests are over."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from ...replay.atomic_write import write_atomically
from ...replay.cassette.export import export
from ...replay.cassette.format import SUFFIX
from ...replay.cassette.masking import Machine
from ..client.control import try_lock
from ..client.places import Places, lsptape_home
from ..proxy.spool import SpooledTape
from . import spooler

# A client need not wait for its server to exit. One that is left running is kept as far as it got.
ENDING_SECONDS = 5
_GIT_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG")


class ServerRecorder:
    """A client runs `command` in place of `server`. `machine_at` says what to mask in a place."""

    def __init__(self, server: list[str], machine_at: Callable[[Places], Machine]) -> None:
        self._machine_at = machine_at
        self._own = machine_at(Places.of())
        self._folder = Path(mkdtemp(prefix="lsptape-recording-"))
        env = {name: value for name, value in os.environ.items() if name.startswith(_GIT_VARIABLES)}
        (self._folder / spooler.GIT_ENV).write_text(json.dumps(env))
        self.command = [sys.executable, "-P", "-m", spooler.__name__, str(self._folder), *server]

    def drafts(self) -> list[Path]:
        """A masked cassette for each start, in their order. They last until `close`."""
        deadline, drafts = time.monotonic() + ENDING_SECONDS, []
        for path in self._folder.glob(f"*/{spooler.SPOOL}"):
            with path.open("rb") as file:
                while not try_lock(file.fileno()) and time.monotonic() < deadline:
                    time.sleep(0.01)
                tape = SpooledTape(file.fileno())
                more = self._machine_at(Places(os.fspath(path.parent), lsptape_home())).patterns
                patterns = tuple(dict.fromkeys(self._own.patterns + more))
                export(
                    tape, draft := path.with_suffix(SUFFIX), self._own._replace(patterns=patterns)
                )
            drafts.append((tape.started_at, draft))
        return [draft for _, draft in sorted(drafts)]

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def replace_cassettes(old: list[Path], new: dict[Path, Path]) -> None:
    """Puts each draft in its place, and only then removes the old cassettes that are left."""
    for path, draft in new.items():
        write_atomically(path, [draft.read_bytes()])
    for path in old:
        if path not in new:
            path.unlink()
