"""A connection to the daemon, which it starts if need be. One JSON object a line, each way."""

import json
import os
import sys
import time
from _socket import AF_UNIX, socket  # `socket` itself takes milliseconds to import.

from . import backlog
from .places import Places

TYPE_CHECKING = False  # Importing `typing` would cost a fifth of a hook's time.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# A working daemon sends a blank line every second.
SILENCE_SECONDS = 3
START_SECONDS = 15

SWITCHES = ("LSPTAPE_SESSION", "LSPTAPE_AUTODIAG", "LSPTAPE_READ_ONLY", "LSPTAPE_DISABLE")
_OFF = ("off", "false", "no", "0")


class DaemonError(Exception):
    pass


class Unresponsive(DaemonError):
    def __init__(self) -> None:
        super().__init__("the daemon does not answer; `lsptape stop` ends it")


def build_id() -> str:
    """An id that changes with every installation, and ends with the time of that."""
    status = os.stat(__file__)
    return f"{status.st_ino}-{status.st_mtime_ns}"


def switches(env: "Mapping[str, str]", host_session: str | None = None) -> "dict[str, Any]":
    """What the environment says about a request."""

    def setting(name: str, default: str) -> bool:
        return (env.get(name, "").strip().lower() or default) not in _OFF

    return {
        "session": env.get("LSPTAPE_SESSION") or host_session or "default",
        "autodiag": setting("LSPTAPE_AUTODIAG", "on"),
        "read_only": setting("LSPTAPE_READ_ONLY", "off"),
        "disabled": setting("LSPTAPE_DISABLE", "off"),
    }


class Connection:
    """Connects at first use, and again after the daemon has gone. Not for concurrent use."""

    def __init__(
        self,
        places: Places,
        env: "Mapping[str, str]" = os.environ,
        start_seconds: float = START_SECONDS,
        silence_seconds: float = SILENCE_SECONDS,
    ) -> None:
        self.places = places
        self._env = env
        self._start_seconds = start_seconds
        self._silence_seconds = silence_seconds
        self._socket: socket | None = None

    def ask(self, op: str, **arguments: "Any") -> "dict[str, Any]":
        """Sends one of `daemon/requests.py`. The reply has `text`, `status` and `data`."""
        request = self._request(op, arguments)
        try:
            for _ in range(3):
                reply = self._exchange(request, start=True)
                if reply and reply["text"].startswith("lsptape: bad request"):
                    self.close()  # An earlier build's daemon leaves at a request that it can read.
                    reply = self.ask_if_running("status") and reply
                if reply is not None:
                    return reply
            raise DaemonError(f"the daemon went away; see {self.places.daemon_output}")
        except DaemonError:
            self._keep(request)
            raise

    def ask_if_running(self, op: str, **arguments: "Any") -> "dict[str, Any] | None":
        return self._exchange(self._request(op, arguments), start=False)

    def postpone(self, op: str, **arguments: "Any") -> None:
        """Leaves a report for the daemon to take up later, without trying to reach it."""
        self._keep(self._request(op, arguments))

    def confirm(self) -> None:
        """Says that the last answer was written out. Without this it is offered again."""
        if self._socket:
            try:
                self._socket.sendall(b'{"op":"confirm"}\n')
            except OSError:
                self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _request(self, op: str, arguments: "dict[str, Any]") -> "dict[str, Any]":
        name = f"{time.time_ns()}-{os.getpid()}"
        return {"op": op, "id": name, **switches(self._env), **arguments}

    def _keep(self, request: "dict[str, Any]") -> None:
        try:
            backlog.keep(self.places, request)
        except OSError as error:
            raise DaemonError(f"cannot reach the daemon, nor keep this for it: {error}") from None

    def _exchange(self, request: "dict[str, Any]", start: bool) -> "dict[str, Any] | None":
        """Sends one request and returns its reply; None if the daemon is gone, or gave way."""
        try:
            if self._socket is None or request["op"] == "reload":
                client = {"build": build_id(), "import_path": sys.path, "env": dict(self._env)}
                request = request | client
            if self._socket is None:
                self._socket = self._connect() or (self._start() if start else None)
            if self._socket is None:
                return None
            line = json.dumps(request, ensure_ascii=False).encode(errors="replace")
            self._socket.sendall(line + b"\n")
            received = bytearray()
            while not received.endswith(b"}\n"):
                if not (data := self._socket.recv(1 << 16)):
                    raise ConnectionResetError
                received += data
        except ConnectionError:
            self.close()
            return None
        except TimeoutError:
            self.close()
            raise Unresponsive from None
        except OSError as error:
            self.close()
            raise DaemonError(f"cannot reach the daemon: {error}") from None
        reply: dict[str, Any] = json.loads(received)
        return reply

    def _connect(self) -> socket | None:
        self.places.secure_runtime()
        attempt = socket(AF_UNIX)
        attempt.settimeout(self._silence_seconds)
        try:
            attempt.connect(self.places.socket)
        except (FileNotFoundError, ConnectionRefusedError):
            attempt.close()
            return None
        return attempt

    def _start(self) -> socket:
        """Starts a daemon and connects. The launcher exits once one answers, its own or another."""
        import subprocess

        from .python_path import outside

        # No package of the workspace may stand in for one of ours: hence this, and -P.
        search = os.pathsep.join(outside(self.places.root, self._env.get("PYTHONPATH")))
        command = [
            sys.executable,
            "-P",
            "-m",
            "lsptape.recorder.daemon",
            self.places.root,
            self.places.home,
        ]
        with open(self.places.daemon_output, "ab") as output:
            launcher = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                env={**self._env, "PYTHONPATH": search},
            )
        try:
            launcher.wait(self._start_seconds)
        except subprocess.TimeoutExpired:
            launcher.kill()
            launcher.wait()
        if connected := self._connect():
            return connected
        raise DaemonError(f"the daemon did not start; see {self.places.daemon_output}")


def tell_daemon(places: Places, op: str) -> "dict[str, Any] | None":
    """The running daemon's answer, or None: no daemon is started for it."""
    connection = Connection(places)
    try:
        answer = connection.ask_if_running(op)
    finally:
        connection.close()
    if answer and answer["status"]:
        raise DaemonError(answer["text"].removeprefix("lsptape: "))
    return answer
