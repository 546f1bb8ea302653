"""Every command and interface, on a small and a large input.

Usage: python -m tests.benchmarks.commands [REPOSITORY FILE SYMBOL]

The small input is a project of 3 files with a session of 4 edits. The large one is a copy of the
installed SQLAlchemy with a session of 200 edits, or else a clone of REPOSITORY, in which FILE
defines SYMBOL. Each edit plants an error or takes it out, and every 20th is followed by a turn.

A command is timed as a whole process, on a warm server that is idle. The figure is the median of
3 runs, or of 11 below 50 ms; a rename runs twice, and a live session or a first recording once.
Beside it is the mean processor time of the command, the daemon and its servers, until they are idle
again. That leaves out processes that detach, as the recorders of `proxy`, `record` and `run` do.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from itertools import count, cycle
from pathlib import Path
from unittest.mock import patch

import psutil
import sqlalchemy

import lsptape
from tests.benchmarks.catalogue import processor_seconds
from tests.support.programs import LSPTAPE, REPOSITORY
from tests.support.workspace import Workspace

SMALL = {
    "calc.py": "def add(a: int, b: int) -> int:\n    return a + b\n",
    "cart.py": "from calc import add\n\ntotal = add(1, 2)\n",
    "till.py": "from calc import add\n\nchange = add(3, -2)\n",
}
ERRORS = {
    ".py": "planted: int = 'text'\n",
    ".ts": "export const planted: number = 'text';\n",
    ".go": 'var planted int = "text"\n',
}
PROGRAMS = {".py": ["ty"], ".ts": ["typescript-language-server"], ".go": ["gopls", "go"]}
# A client's session: it opens the file on the given server, and hovers so many times.
CLIENT = """\
import sys
from pathlib import Path
from tests.cassette.plain_client import Client

def hover(command, file, times):
    client = Client(command, Path.cwd())
    client.send(method="initialized", params={})
    document = {"uri": Path(file).absolute().as_uri()}
    opened = document | {"languageId": "python", "version": 1, "text": Path(file).read_text()}
    client.send(method="textDocument/didOpen", params={"textDocument": opened})
    for line in range(times):
        place = {"line": line, "character": 4}
        client.ask("textDocument/hover", textDocument=document, position=place)
    client.send(id=0, method="shutdown")
    while client.receive().get("id") != 0:
        pass
    client.send(method="exit")
    client.process.communicate()
    assert client.process.returncode == 0

if __name__ == "__main__":
    hover(sys.argv[3:], sys.argv[1], int(sys.argv[2]))
"""
TESTS = """\
import lsptape
from client import hover

def test_none():
    pass

def test_replay(lsptape_replay):
    lsptape_replay("session.jsonl").assert_same()

def test_server(lsptape_server):
    hover(lsptape_server(["ty", "server"]), {file!r}, {times})

def test_agent(lsptape_agent):
    with lsptape.Session() as session:
        for _ in range({times}):
            assert session.query("hover", {file!r}, symbol={symbol!r}).ok
            session.turn()
"""


class Timer:
    """Times cases in one workspace, whose `file` defines `symbol`."""

    def __init__(self, ws, file, symbol, edits):
        self.ws, self.file, self.symbol, self.edits = ws, file, symbol, edits
        self.results = {}
        self._waited = 0
        self.out = ws.folder / "out"
        text = ws.read(file)
        self._texts = cycle([text + ERRORS[Path(file).suffix], text])

    def change(self):
        self.ws.write(self.file, next(self._texts))

    def run(self, *command, input="", statuses=(0,)):
        done = subprocess.run(
            command, input=input, cwd=self.ws.root, env=self.ws.env, capture_output=True, text=True
        )
        assert done.returncode in statuses, done
        return done.stdout

    def time(self, name, work, before=None, runs=3):
        walls, spent = [], 0
        while len(walls) < (11 if runs == 3 and max(walls, default=1) < 0.05 else runs):
            if before:
                before()
            used = self._cpu_when_idle()
            started = time.perf_counter()
            work()
            walls.append(time.perf_counter() - started)
            spent += sum(max(0, b - a) for a, b in zip(used, self._cpu_when_idle(), strict=True))
        self.results[name] = statistics.median(walls), spent / len(walls)

    def command(self, name, *arguments, before=None, runs=3, **options):
        self.time(name, lambda: self.run(LSPTAPE, *arguments, **options), before, runs)

    def _cpu_when_idle(self):
        """That of the daemon's family, and of this process's, less its waiting here."""
        began = time.process_time()
        earlier, now = None, self._daemon_cpu()
        while now and now != earlier:
            time.sleep(0.05)
            earlier, now = now, self._daemon_cpu()
        self._waited += time.process_time() - began
        return now, time.process_time() - self._waited + processor_seconds()

    def _daemon_cpu(self):
        with suppress(OSError, ValueError, psutil.Error):
            daemon = psutil.Process(int(Path(self.ws.places.lock).read_text()))
            family = daemon, *daemon.children(recursive=True)
            if daemon.status() != psutil.STATUS_ZOMBIE:
                return sum(sum(each.cpu_times()[:4]) for each in family)
        return 0


def agent_steps(t):
    def hook(event, **fields):
        fields |= {"session_id": "default", "cwd": str(t.ws.root), "hook_event_name": event}
        return json.dumps(fields)

    t.command("check, with no daemon", "check", t.file, before=t.ws.stop, statuses=(0, 1))
    t.command("check", "check", t.file, statuses=(0, 1))
    t.command("query hover", "query", "hover", t.file, "--symbol", t.symbol)
    t.command("query findReferences", "query", "references", t.file, "--symbol", t.symbol)
    t.command("query workspaceSymbol", "query", "workspaceSymbol", "--query", t.symbol)
    t.command("edited", "edited", t.file, before=t.change)
    edit = hook("PostToolUse", tool_name="Edit", tool_input={"file_path": t.file})
    t.command("hook, after an edit", "hook", "claude", input=edit, before=t.change)
    t.command("hook, at a step", "hook", "claude", input=hook("PostToolBatch"))
    t.command("turn", "turn")
    t.command("query diagnostics", "query", "diagnostics")
    names = cycle([(t.symbol, f"{t.symbol}2"), (f"{t.symbol}2", t.symbol)])

    def rename():
        old, new = next(names)
        t.run(LSPTAPE, "apply", "rename", t.file, "--symbol", old, "--new-name", new)

    t.time("apply rename", rename, runs=2)
    assert f"{t.symbol}2" not in t.run("git", "diff")


@contextmanager
def mcp_server(ws):
    """Gives a function that sends a request, and returns its result."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([LSPTAPE, "mcp"], cwd=ws.root, env=ws.env, **pipes) as server:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        print('{"jsonrpc":"2.0","method":"notifications/initialized"}', file=server.stdin)
        assert ask("tools/list")["tools"]
        yield ask


def mcp_and_api(t):
    def list_tools():
        with mcp_server(t.ws):
            pass

    def call():
        assert not ask("tools/call", name="lsp", arguments=hover).get("isError")

    hover = {"operation": "hover", "file_path": t.file, "symbol": t.symbol}
    t.time("MCP: start, list, exit", list_tools)
    with mcp_server(t.ws) as ask:
        t.time("MCP: hover", call)
    t.time("API: import", lambda: t.run(sys.executable, "-c", "from lsptape import Session"))
    with patch.dict(os.environ, t.ws.env, clear=True):
        session = lsptape.Session(t.ws.root, name="default")
        t.time("API: tools", lambda: session.tools)
        t.time("API: hover", lambda: session.call(hover))
        t.time("API: edited", lambda: session.edited(t.file), before=t.change)
        t.time("API: turn", session.turn)
        t.time("API: why", lambda: session.why(t.file))


def records(t):
    def session():
        for number in range(t.edits):
            t.change()
            t.ws.ask("edited", t.file, session="long")
            if number % 20 == 0:
                t.ws.turn(session="long")
        t.ws.query("diagnostics", session="long")

    t.time("the session, live", session, runs=1)
    cassette, copies = t.out / "session.jsonl", count()
    t.command("why", "why", t.file)
    for name in ("sessions", "log", "state", "stats"):
        t.command(name, name)
    t.command("report", "report", "-o", t.out / "report.html")
    t.command("export", "export", cassette)
    t.command("replay", "replay", cassette)
    t.command("lint", "lint", cassette, statuses=(0, 1))
    t.command("verify", "verify", cassette, "--workspace", ".", runs=1, statuses=(0, 1))
    t.time("import", lambda: t.run(LSPTAPE, "import", cassette, "--session", f"c{next(copies)}"))
    gone = count()
    t.time("prune", lambda: t.run(LSPTAPE, "prune", "--session", f"c{next(gone)}"))


def upkeep(t):
    for name in ("--help", "status", "trust", "reload"):
        t.command(name, name)
    t.command("init", "init", "claude")
    t.command("doctor python", "doctor", "python")
    t.command("stop", "stop", before=lambda: t.ws.check(t.file))


def clients(t):
    def client(*server):
        return sys.executable, t.out / "client.py", t.file, str(t.edits), *server

    def pytest(name):
        t.run(sys.executable, "-Pm", "pytest", "-q", f"{t.out}/test_them.py::test_{name}")

    t.ws.env["PYTHONPATH"] = str(REPOSITORY)
    (t.out / "client.py").write_text(CLIENT)
    (t.out / "test_them.py").write_text(TESTS.format(file=t.file, symbol=t.symbol, times=t.edits))
    cassette, ty = t.out / "client.jsonl", ("ty", "server")
    t.time("a client on ty alone", lambda: t.run(*client(*ty)))
    t.time("proxy", lambda: t.run(*client(LSPTAPE, "proxy", "--", *ty)))
    t.time("record", lambda: t.run(*client(LSPTAPE, "record", cassette, "--", *ty)))
    t.time("serve", lambda: t.run(*client(LSPTAPE, "serve", cassette)))
    t.command("verify -- SERVER", "verify", cassette, "--", *ty, runs=1, statuses=(0, 1))
    suite = "run", "--dir", t.out / "suite", "--server", "ty", "--", *client(*ty)
    t.command("run, recording", *suite, runs=1)
    t.command("run, serving", *suite)
    t.time("pytest, with no fixture", lambda: pytest("none"))
    t.time("lsptape_replay", lambda: pytest("replay"))
    for name in ("server", "agent"):
        t.time(f"lsptape_{name}, recording", lambda name=name: pytest(name), runs=1)
        t.time(f"lsptape_{name}, serving", lambda name=name: pytest(name))


def measure(fill, file, symbol, edits):
    with tempfile.TemporaryDirectory() as folder, closing(Workspace(Path(folder))) as ws:
        ws.install(*PROGRAMS[Path(file).suffix])
        fill(ws)
        ws.git("add", ".")
        timer = Timer(ws, file, symbol, edits)
        timer.time("python -c pass", lambda: timer.run(sys.executable, "-c", "pass"))
        for cases in (agent_steps, mcp_and_api, records, upkeep):
            cases(timer)
        if file.endswith(".py"):
            clients(timer)
        print(f"{file}: a session of {len(ws.entries('long')):,} events")
        return timer.results


def main(repository=None, file="sqlalchemy/util/_collections.py", symbol="to_list"):
    def fill(ws):
        if repository:
            ws.git("pull", "-q", os.path.abspath(repository))
        else:
            built = shutil.ignore_patterns("__pycache__", "*.so")
            shutil.copytree(sqlalchemy.__path__[0], ws.root / "sqlalchemy", ignore=built)

    inputs = [measure(fill, file, symbol, 200)]
    if not repository:
        inputs.insert(0, measure(lambda ws: ws.seed(SMALL), "calc.py", "add", 4))
    headers = ["Small, ms", "CPU", "Large, ms", "CPU"][-2 * len(inputs) :]
    rows = [
        [name, *(f"{s * 1000:,.{s < 0.01:d}f}" for each in inputs for s in each[name])]
        for name in inputs[0]
    ]
    for row in (["", *headers], ["---"] * len(rows[0]), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
