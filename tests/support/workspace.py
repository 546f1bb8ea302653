"""A scratch project with its own HOME, in which tests act as a user or an agent would."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from lsptape.recorder.cli import app
from lsptape.recorder.client.connection import Connection
from lsptape.recorder.client.control import stop_daemon
from lsptape.recorder.client.places import Places
from lsptape.recorder.store.log import Log
from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.model.events import QUERY_ARGUMENTS
from tests.support.programs import LSPTAPE, REPOSITORY, require

SCRIPTED_SERVER = str(Path(__file__).with_name("scripted_server.py"))
CASSETTES = REPOSITORY / "cassettes"


def wait_until(condition, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


class Workspace:
    """PATH holds git and nothing else until `install` or `script` adds to it."""

    def __init__(self, folder, record=False, name="project"):
        self.folder = folder.resolve()
        self.root = self.folder / name
        self.home = self.folder / "home"
        self.bin = self.folder / "bin"
        for each in (self.root, self.home / ".lsptape", self.bin):
            each.mkdir(parents=True, exist_ok=True)
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "LANG": "C.UTF-8"}
        self.places = Places(str(self.root), str(self.home / ".lsptape"))
        self._connection = Connection(self.places, self.env)
        self._record = record
        self._initial = {}
        self.install("git")
        self.git("init", "-q")

    # Setting the scene

    def install(self, *programs):
        for program in programs:
            path = Path(require(program))
            if not (self.bin / path.name).exists():
                (self.bin / path.name).symlink_to(path)
            with path.open("rb") as file:
                if b"env node" in file.read(40):
                    self.install("node")

    def configure(self, file, content):
        """Adds to `lsp.json` or `rules.json` in the lsptape home."""
        path = Path(self.places.home, file)
        path.touch(mode=0o600)
        path.write_text(json.dumps(json.loads(path.read_text() or "{}") | content))

    def script(self, mode="pull", name="scripted", extension=".txt", **entry):
        """Registers the scripted server: see scripted_server.py."""
        launch = {"command": sys.executable, "args": ["-S", SCRIPTED_SERVER, *mode.split()]}
        launch["pullOnly"] = mode == "pull"
        languages = {"extensionToLanguage": {extension: "scripted"}}
        self.configure("lsp.json", {name: launch | languages | entry})

    def seed(self, files):
        """The files that the session starts with. A kept cassette has them beside it."""
        self._initial |= files
        for path, text in files.items():
            self.write(path, text)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = [self.bin / "git", *who, *arguments]
        subprocess.run(command, cwd=self.root, env=self.env, check=True, capture_output=True)

    # As a person: a new process each time

    def run(self, *arguments, env=None, cwd=None, input=None):
        return subprocess.run(
            [LSPTAPE, *map(str, arguments)],
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            text=True,
        )

    def run_here(self, *arguments, env=None, cwd=None):
        """As `run`, but in this process, which spares a start. Not for a call to the daemon."""
        out, err, status = io.StringIO(), io.StringIO(), 0
        with (
            patch.dict(os.environ, self.env | (env or {}), clear=True),
            patch.object(sys, "argv", [LSPTAPE, *map(str, arguments)]),
            chdir(cwd or self.root),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                app.run()
            except SystemExit as ending:
                status = ending.code
        return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())

    # As an agent: over a standing connection. Keywords are those of daemon/requests.py.

    def ask(self, op, *paths, confirm=True, **arguments):
        if paths:
            arguments["paths"] = [str(self.root / path) for path in paths]
        answer = self._connection.ask(op, **arguments)
        if confirm:
            self._connection.confirm()
        return answer

    def check(self, *paths, **arguments):
        return self.ask("check", *paths, **arguments)["text"]

    def edit(self, path, text, **arguments):
        self.write(path, text)
        return self.ask("edited", path, **arguments)["text"]

    def turn(self, **arguments):
        return self.ask("turn", **arguments)["text"]

    def query(self, operation, path=None, line=None, character=None, op="query", **arguments):
        place = {"path": path and str(self.root / path), "line": line, "character": character}
        own = {name: arguments.pop(name) for name in QUERY_ARGUMENTS if name in arguments}
        given = {"operation": operation, **place, **own}
        return self.ask(op, arguments=given, **arguments)["text"]

    def apply(self, *given, **arguments):
        return self.query(*given, op="apply", **arguments)

    # Looking at the record

    def entries(self, session=None):
        self._connection.ask_if_running("flush")
        log = Log(Path(self.places.log))
        try:
            return list(log.tape(session))
        finally:
            log.close()

    def server_tape(self):
        """The name of the one tape that has a server's traffic for no session."""
        self._connection.ask_if_running("flush")
        with closing(Log(Path(self.places.log))) as log:
            [name] = (each.name for each in log.tapes() if each.role == "server")
        return name

    def events(self, kind, session=None):
        return [entry.event for entry in self.entries(session) if entry.event.kind == kind]

    def verdicts(self, path, session=None):
        return [each.verdict for each in self.events("decided", session) if each.path == path]

    def keep(self, name, session=None):
        """Exports and replays the session. With `pytest --record` it goes in `cassettes/NAME`."""
        folder = (CASSETTES if self._record else self.folder / "cassettes") / name
        shutil.rmtree(folder, ignore_errors=True)
        export(self.entries(session), folder / "session.jsonl", Machine(str(self.home)))
        for path, text in self._initial.items():
            copy = folder / "workspace" / path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text if isinstance(text, bytes) else text.encode())
        cassette = Cassette(folder / "session.jsonl")
        assert first_difference(cassette) is None
        return cassette

    def stop(self):
        self._connection.close()
        stop_daemon(self.places)

    def close(self):
        """Fails the test if the daemon hit an error that it did not expect."""
        self.stop()
        output = Path(self.places.daemon_output)
        complaints = output.read_text() if output.exists() else ""
        for leftover in output.parent.glob(f"{output.stem}.*"):
            leftover.unlink()
        assert "Traceback" not in complaints, complaints
