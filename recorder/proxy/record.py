"""Recording one run of a server, however it ends. Nothing goes into the workspace's log."""

import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import TYPE_CHECKING

from ...replay.errors import LsptapeError
from .relay import Pump, Server, end_like, hang_up
from .spool import Spool, SpooledTape
from .tap import CLIENT_LEFT, STDERR, STDIN, STDOUT

if TYPE_CHECKING:
    from ...replay.cassette.masking import Machine

# More than a pipe holds, for a client that never stops.
_MAX_LAST_READS = 64


def record(command: list[str], cassette: Path, machine: "Machine") -> None:
    """Takes this process over as `record`, and ends it once the cassette is written."""
    from ...replay.cassette.export import export
    from ...replay.cassette.format import protect

    protect(cassette := cassette.resolve())  # The current folder may be gone by the end.
    with TemporaryFile("a+b") as file:
        spool = Spool(file.fileno(), command, os.environ)
        relay_into(spool, command, lambda: export(SpooledTape(file.fileno()), cassette, machine))


def relay_into(spool: Spool, command: list[str], then: Callable[[], object] = lambda: None) -> None:
    """Takes this process over to run a server. A detached one relays, and then calls `then`.

    A client may kill its server, its process group or each of its descendants. The relay is none
    of those, so it loses nothing that it has read.
    """
    server = Server(command)
    (exited, announce), (outcome, report) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                hang_up(announce, outcome)
                _relay(server, spool, exited)
                _reporting_failure(then)
                os.write(report, b"kept")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    hang_up(STDIN, STDOUT, exited, report, *server.pipes)
    status = server.wait(spool, signals_afterwards=signal.SIG_IGN)
    with suppress(OSError):
        os.write(announce, b"%d" % status)
    end_like(status if os.read(outcome, 4) else status or 1)


def _relay(server: Server, spool: Spool, exited: int) -> None:
    """Returns once the spool is whole. `exited` gives the server's status, unless SIGKILL came."""
    to_server = _InputPump(spool, server.pipes[STDIN])
    # The pump closes its own stderr at the server's end, and ours is still needed.
    sinks = {STDOUT: STDOUT, STDERR: os.dup(STDERR)}
    to_client = [Pump(spool, stream, server.pipes[stream], sinks[stream]) for stream in sinks]
    if status := os.read(exited, 16):
        for pump in to_client:
            pump.drain()
    else:
        spool.note(CLIENT_LEFT)
        server.kill()
    to_server.close()
    spool.finish(int(status or -signal.SIGKILL))
    hang_up(STDOUT)
    os.chdir("/")  # The project may be gone.


class _InputPump(Pump):
    """It also records what the client sent that the server did not live to read."""

    def __init__(self, spool: Spool, sink: int) -> None:
        self._reading = Lock()
        super().__init__(spool, STDIN, STDIN, sink)

    def take(self) -> bytes:
        select.select([STDIN], [], [])
        with self._reading:
            return super().take()

    def close(self) -> None:
        with self._reading:
            with suppress(OSError):
                for _ in range(_MAX_LAST_READS):
                    if not (select.select([STDIN], [], [], 0)[0] and super().take()):
                        break
            super().close()


def _reporting_failure(then: Callable[[], object]) -> None:
    try:
        then()
    except Exception as error:
        cause = error if isinstance(error, LsptapeError) else repr(error)
        print(f"lsptape: no cassette was written: {cause}", file=sys.stderr, flush=True)
        raise
