"""What each watcher costs a hook, and whether a large checkout holds the daemon up.

`idle`: a step's hook, as a whole process, with ty warm and nothing changed, in workspaces of 100
files to a folder. Each watcher has a daemon of its own on the same files, and so has release 0.1.0,
whose inotify is the yardstick. They take turns; the figure is the median. The target is at most 2x.

`checkout`: an agent's command switches to a branch in which 20,000 Python files differ: once
while another session's hooks run back to back, and once alone, so that the daemon meets all the
changes at one time. Meanwhile a connection asks for `status`, which needs nothing but the
daemon's loop. A hook calls the daemon hung after 3 s of silence.

Arguments pick the parts.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from lsptape.recorder.client.connection import Connection
from lsptape.recorder.client.places import Places
from lsptape.recorder.store.log import Log
from tests.support.programs import LSPTAPE, TOOLS
from tests.support.workspace import Workspace

ROUNDS = 40
SIZES = 200, 20_000, 200_000
CHECKOUT_FILES = 20_000
WATCHERS = "inotify", "portable"


@contextmanager
def workspace():
    with tempfile.TemporaryDirectory() as folder:
        ws = Workspace(Path(folder))
        ws.install("ty")
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", ws.root / ".venv"])
        ws.seed({".gitignore": ".venv\n", "calc.py": "def add(a: int) -> int:\n    return a\n"})
        yield ws


class User:
    """A program with a home of its own, and so a daemon of its own."""

    def __init__(self, ws, name, program=LSPTAPE):
        self.ws, self.program = ws, program
        self.env = ws.env | {"LSPTAPE_HOME": str(ws.home / name), "LSPTAPE_WATCHER": name}

    def run(self, *arguments, stdin=None):
        command = [self.program, *arguments]
        return subprocess.run(
            command, input=stdin, cwd=self.ws.root, env=self.env, capture_output=True, text=True
        )

    def warm(self):
        while "clean" not in self.run("check", "calc.py").stdout:
            pass
        self.run("check", "calc.py")
        self.run("edited", "calc.py")

    def hook(self, event="PostToolBatch", session="default", **fields):
        """Returns its seconds, and its complaint if it has one."""
        fields |= {"session_id": session, "cwd": str(self.ws.root), "hook_event_name": event}
        started = time.perf_counter()
        done = self.run("hook", "claude", stdin=json.dumps(fields))
        return time.perf_counter() - started, done.stderr


def fill(ws, numbers, suffix, text):
    for number in numbers:
        ws.write(f"d{number // 10_000}/d{number // 100}/f{number}{suffix}", text)


def idle():
    print(f"{'Files':>8}{'0.1.0':>12}" + "".join(f"{name:>20}" for name in WATCHERS))
    with workspace() as ws:
        users = [User(ws, "released", str(TOOLS / "released/bin/lsptape"))]
        users += [User(ws, name) for name in WATCHERS]
        for have, size in zip((0, *SIZES), SIZES, strict=False):
            fill(ws, range(have, size - 10), ".txt", "")  # The tree lists up to 200,000.
            try:
                for user in users:
                    user.warm()
                rounds = [[user.hook() for user in users] for _ in range(ROUNDS)]
            finally:
                for user in users:
                    user.run("stop")
            assert not any(complaint for each in rounds for _, complaint in each)
            old, *new = (
                statistics.median(s for s, _ in each) for each in zip(*rounds, strict=True)
            )
            cells = (f"{each * 1000:9.1f} ms, {each / old:.2f}x" for each in new)
            print(f"{size:8}{old * 1000:9.1f} ms " + " ".join(cells), flush=True)


def checkout():
    with workspace() as ws:
        for branch, number in ("one", 1), ("two", 2):
            ws.git("checkout", "-b", branch)
            fill(ws, range(CHECKOUT_FILES), ".py", f"import os\n\nVALUE = {number}\n" * 20)
            ws.git("add", "-A"), ws.git("commit", "-m", branch)
        for name in WATCHERS:
            user = User(ws, name)
            try:
                user.warm()
                print(name, "with others:", during_checkout(user, "one", others=True), flush=True)
                print(name, "alone:", during_checkout(user, "two", others=False), flush=True)
            finally:
                user.run("stop")


def during_checkout(user, branch, others):
    call = {"tool_name": "Bash", "tool_input": {"command": f"git checkout {branch}"}}
    connection = Connection(Places(str(user.ws.root), user.env["LSPTAPE_HOME"]), user.env, 15, 60)

    def command():
        before = user.hook("PreToolUse", **call)
        user.ws.git("checkout", branch)
        return [before, user.hook("PostToolUse", **call), user.hook()]

    def status():
        started = time.perf_counter()
        connection.ask("status")
        waited = time.perf_counter() - started
        time.sleep(0.02)
        return waited

    with ThreadPoolExecutor(2) as pool:
        agent = pool.submit(command)
        steps = iter(agent.done, True) if others else ()
        other = pool.submit(lambda: [user.hook(session="other") for _ in steps])
        silence = max(status() for _ in iter(agent.done, True))
    hooks = agent.result() + other.result()
    connection.ask("flush")
    with closing(Log(Path(connection.places.log))) as log:
        ends = [entry.event for entry in log.tape("default") if entry.event.kind == "command_ended"]
    assert len(ends[-1].from_git) == CHECKOUT_FILES, "the daemon did not take in the checkout"
    complaints = [complaint for _, complaint in hooks if complaint]
    return (
        f"longest silence {silence:.2f} s; {len(hooks)} hooks, the longest "
        f"{max(hooks)[0]:.1f} s, {len(complaints)} complained {set(complaints) or ''}"
    )


if __name__ == "__main__":
    for part in (idle, checkout):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
