"""The process that the client sees. It moves bytes, signals and the exit status, and no more."""

import os
import resource
import select
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Protocol

from .tap import CLIENT_LEFT, SERVER_LEFT, STDERR, STDIN, STDOUT, Intake, Tap

CHUNK_BYTES = 64 * 1024
# How long a pipe that the server's children hold open must be quiet, once the server has exited.
QUIET_SECONDS = 0.05
# The exit waits this long for the session to be in the log. The recording goes on regardless.
RECORDING_SECONDS = 10
FORWARDED_SIGNALS = (
    signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2,
)  # fmt: skip


class Sink(Protocol):
    def copy(self, stream: int, data: bytes) -> None: ...
    def note(self, kind: int) -> None: ...


def run(command: list[str], session: str | None = None) -> None:
    """Takes this process over as `proxy`, and ends it as the server ended."""
    server = Server(command)
    tap, recorded = _start_recording(command, session, server)
    Pump(tap, STDIN, STDIN, server.pipes[STDIN])
    to_client = [Pump(tap, stream, server.pipes[stream], stream) for stream in (STDOUT, STDERR)]
    status = server.wait(tap, signals_afterwards=signal.SIG_DFL)
    for pump in to_client:
        pump.drain()
    tap.finish(status)
    select.select([recorded], [], [], RECORDING_SECONDS)
    end_like(status)


class Server:
    """A server that has just started. Signals are held until `wait` can pass them on."""

    def __init__(self, command: list[str]) -> None:
        while (spare := os.open(os.devnull, os.O_RDWR)) <= STDERR:
            pass  # A stream that the client left closed must not lend its number to a pipe.
        os.close(spare)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Ignored, it would discard the exit status.
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, FORWARDED_SIGNALS)
        try:
            self._pid, self.pipes = _spawn(command, self._mask)
        except OSError as error:
            print(f"lsptape: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)  # As a shell would.

    def wait(self, recording: Sink, signals_afterwards: signal.Handlers) -> int:
        """Forwards signals until the server exits, and returns its status."""

        def forward(number: int, _: object) -> None:
            if number not in (signal.SIGUSR1, signal.SIGUSR2):
                recording.note(CLIENT_LEFT)
            self.kill(number)

        for number in FORWARDED_SIGNALS:
            signal.signal(number, forward)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)  # The pumps keep them blocked.
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        for number in FORWARDED_SIGNALS:
            signal.signal(number, signals_afterwards)
        return status

    def kill(self, number: int = signal.SIGKILL) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, number)


class Pump(threading.Thread):
    """When either side closes, so does the other."""

    def __init__(self, recording: Sink, stream: int, source: int, sink: int) -> None:
        super().__init__(daemon=True)
        self._recording, self._stream, self._source, self._sink = recording, stream, source, sink
        self._steps = 0  # Odd during a write.
        self.start()

    def run(self) -> None:
        with suppress(OSError):
            while data := self.take():
                _write(self._sink, data)
                self._steps += 1
        if self._stream != STDERR:
            closed = self._sink if self._steps % 2 else self._source
            self._recording.note(CLIENT_LEFT if closed == self._stream else SERVER_LEFT)
        self.close()

    def take(self) -> bytes:
        """Reads, and records before anything is passed on, or a reply could be taped first."""
        if data := _read(self._source):
            self._steps += 1
            self._recording.copy(self._stream, data)
        return data

    def close(self) -> None:
        hang_up(self._source, self._sink)

    def drain(self) -> None:
        """Returns once all that the server wrote has reached the client, however slow that is."""
        while self.is_alive():
            steps, waiting = self._steps, select.select([self._source], [], [], 0)[0]
            self.join(QUIET_SECONDS)
            if not waiting and steps == self._steps and steps % 2 == 0:
                return


def _read(source: int) -> bytes:
    while True:
        try:
            return os.read(source, CHUNK_BYTES)
        except BlockingIOError:  # The mode is the client's, and not ours to change.
            select.select([source], [], [])


def _write(sink: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(sink, data) :]
        except BlockingIOError:
            select.select([], [sink], [])


def hang_up(*descriptors: int) -> None:
    """Closes each, and keeps its number from being used again."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nothing, descriptor)
    os.close(nothing)


def _spawn(command: list[str], mask: set[int | signal.Signals]) -> tuple[int, list[int]]:
    """The server's process id, and our ends of its standard streams."""
    ours, theirs = zip(os.pipe()[::-1], os.pipe(), os.pipe(), strict=True)
    server = os.posix_spawnp(
        command[0],
        command,
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, end, stream) for stream, end in enumerate(theirs)],
        setsigmask=mask,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these.
    )
    for end in theirs:
        os.close(end)
    return server, list(ours)


def _start_recording(command: list[str], session: str | None, server: Server) -> tuple[Tap, int]:
    """The tap, and a pipe that closes once the session is in the log, or cannot be."""
    started_at = time.time()
    (intake, tap), (recorded, announce) = os.pipe(), os.pipe()
    try:
        is_recorder = os.fork() == 0
    except OSError as error:
        print(f"lsptape: this session is not recorded: {error.strerror}", file=sys.stderr)
        is_recorder = False
    if is_recorder:
        hang_up(STDIN, STDOUT, tap, recorded, *server.pipes)
        _be_recorder(command, session, started_at, server, intake, announce)
    hang_up(intake, announce)
    return Tap(tap), recorded


def _be_recorder(
    command: list[str], session: str | None, started: float, server: Server, tap: int, announce: int
) -> None:
    try:
        # What ends the client's process group must not end the recording, which follows the
        # relay out. The forwarded signals stay blocked here for the same reason.
        os.setsid()
        os.nice(5)
        intake = Intake(tap, server.kill)  # SIGKILL is the one that the relay cannot pass on.
        from .recorder import record  # Slow, but the server is running by now.

        record(intake, command, session, started, on_stored=lambda: hang_up(announce, STDERR))
    except Exception as error:
        print(f"lsptape: the recording stopped: {error!r}", file=sys.stderr)
    finally:
        os._exit(0)


def end_like(status: int) -> None:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The server's core is the one to keep.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status if status >= 0 else 128 - status)
