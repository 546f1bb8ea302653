"""Serving every start of one server from its cassettes, in threads of this process."""

import marshal
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from secrets import token_hex

from ...replay.cassette.format import Cassette
from ...replay.testing.choosing import Pool
from ...replay.testing.playback import Options, Start
from ...replay.testing.recording import read_recordings
from ...replay.testing.serve import Connection, is_ready
from ..client.places import Places
from ..workspace import git
from . import stand_in

LINGER_SECONDS = 2


class ServerPlayer:
    """A client runs `command` in place of its server's, with the server's arguments after it."""

    def __init__(self, cassettes: Iterable[Path], options: Options) -> None:
        read = (read_recordings(Cassette(path), name=path.name) for path in cassettes)
        self.pool = Pool(chain.from_iterable(read))
        options.faults.check(self.pool.methods)
        self.starts = 0
        self._options = options
        self._misses: list[str] = []
        self._live: dict[threading.Thread, socket.socket] = {}
        self._connections: list[Connection] = []
        self._is_closed = False
        (places := Places.of("/")).secure_runtime()  # A socket's path must be short, and private.
        self._address = f"{places.runtime}/served-{token_hex(8)}.sock"
        self.command = [sys.executable, "-IS", stand_in.__file__, self._address]
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._address)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def take_misses(self) -> list[str]:
        """The misses since the last call, up to the last message that any client has sent."""
        for connection in self._connections.copy():
            connection.catch_up()
            if connection.is_over:
                self._connections.remove(connection)
            self._misses += connection.take_misses()
        taken, self._misses = self._misses, []
        return list(dict.fromkeys(taken))

    def close(self) -> None:
        """Ends the starts that are still running."""
        if self._is_closed:
            return
        self._is_closed = True
        with socket.socket(socket.AF_UNIX) as last:  # It wakes the acceptor, after all others.
            last.connect(self._address)
        self._acceptor.join()
        self._listener.close()
        os.unlink(self._address)
        for thread, link in self._live.copy().items():
            with suppress(OSError):
                link.shutdown(socket.SHUT_RD)
            thread.join()

    def _accept(self) -> None:
        while True:
            link, _ = self._listener.accept()
            size, streams, _, _ = socket.recv_fds(link, 4, 3)
            if len(streams) == 3:
                start = link.recv(int.from_bytes(size), socket.MSG_WAITALL)
                thread = threading.Thread(
                    target=self._serve, args=(link, start, streams), daemon=True
                )
                self._live[thread] = link
                self.starts += 1
                thread.start()
            else:
                link.close()
                if self._is_closed:
                    return

    def _serve(self, link: socket.socket, start: bytes, streams: list[int]) -> None:
        status = 1
        try:
            for stream in streams:  # A test's later children must not hold them open.
                os.set_inheritable(stream, False)
            source, sink, stderr = streams
            cwd, env, arguments = marshal.loads(start)
            known = Start(cwd, env, arguments if self._options.same_client else None, git.excludes)
            connection = Connection(self.pool, self._options, known, (source, sink, stderr))
            self._connections.append(connection)
            status = connection.serve(stop=link.fileno())
        except EOFError:  # The stand-in was killed as it started.
            pass
        except Exception as error:
            self._misses.append(f"lsptape serve: serving stopped: {error!r}")
        finally:
            for stream in streams[1:]:
                os.close(stream)
            with suppress(OSError), link:
                link.sendall(bytes([status % 256]))
            del self._live[threading.current_thread()]
            _discard_late_input(streams[0])


def _discard_late_input(source: int) -> None:
    """A real server is slower to go. A client that writes after `exit` could die of SIGPIPE."""
    deadline = time.monotonic() + LINGER_SECONDS
    with suppress(OSError), open(source, "rb", buffering=0) as late:
        while (left := deadline - time.monotonic()) > 0 and is_ready(source, select.POLLIN, left):
            if not late.read(64 * 1024):
                break
