"""Recording one run of a server, however it ends. Nothing goes into the workspace's log."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from ...replay.errors import LsptapeError
from .relay import Server, end_like, hang_up
from .spool import Spool, SpooledTape
from .tap import STDIN, STDOUT

if TYPE_CHECKING:
    from ...replay.cassette.masking import Machine


def record(command: list[str], cassette: Path, machine: "Machine") -> None:
    """Takes this process over as `record`, and ends it once the cassette is written."""
    from ...replay.cassette.export import export
    from ...replay.cassette.format import protect

    protect(cassette := cassette.resolve())  # The current folder may be gone by the end.
    with TemporaryFile("a+b") as file:
        spool = Spool(file.fileno(), command)
        relay_into(spool, command, lambda: export(SpooledTape(file.fileno()), cassette, machine))


def relay_into(
    recording: Spool, command: list[str], then: Callable[[], object] = lambda: None
) -> None:
    """Takes this process over to relay a server into a spool. `then` runs even after SIGKILL."""
    server = Server(command)
    (relay_ended, announce), (outcome, report) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            # A client may signal its server's process group, or each of its descendants.
            os.setsid()
            if os.fork() == 0:
                hang_up(STDOUT, announce, outcome, *server.pipes)
                _outlive_the_relay(relay_ended, server, recording, then)
                os.write(report, b"kept")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    hang_up(relay_ended, report)
    status = server.relay(recording, signals_afterwards=signal.SIG_IGN)
    with suppress(OSError):
        os.write(announce, b"ended")
    is_kept = os.read(outcome, 4)
    end_like(status if is_kept else status or 1)


def _outlive_the_relay(
    relay_ended: int, server: Server, recording: Spool, then: Callable[[], object]
) -> None:
    os.chdir("/")
    if not os.read(relay_ended, 5):
        server.kill()
        recording.finish_after_kill()
    hang_up(STDIN)
    try:
        then()
    except Exception as error:
        cause = error if isinstance(error, LsptapeError) else repr(error)
        print(f"lsptape: no cassette was written: {cause}", file=sys.stderr, flush=True)
        raise
