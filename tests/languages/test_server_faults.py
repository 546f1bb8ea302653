"""Servers that hang, flood, crash or will not go."""

import asyncio
import resource

import psutil
import pytest

from lsptape.recorder.daemon import requests
from lsptape.recorder.daemon.engine import Engine
from lsptape.recorder.servers import pool
from lsptape.replay.protocol.framing import MAX_STORED_STDERR_BYTES
from tests.languages.helpers import answer_with, odd_entry, sent, servers, told
from tests.support.workspace import wait_until


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_noisy_and_nosy_server_is_answered_and_answers(ws):
    entry = odd_entry("banner", "flood", "nosy", settings={"odd": {"mood": "calm"}})
    ws.configure("lsp.json", {"odd": entry})
    ws.write("a.txt", "alpha\n")

    assert ws.query("hover", "a.txt", 1, 1) == "first: calm; -32601"
    assert 0 < sum(len(event.text) for event in ws.events("stderr")) <= MAX_STORED_STDERR_BYTES
    assert "Welcome" in ws.events("garbled")[0].text


def test_a_fault_of_our_own_during_a_start_ends_the_wait(ws, monkeypatch):
    monkeypatch.setattr("lsptape.recorder.lsp.server.initialize_params", lambda *_: 1 / 0)
    ws.script()
    ws.write("a.txt", "alpha\n")

    async def story():
        engine = Engine(ws.places)
        await engine.open()
        answer, _ = await engine.handle(requests.Check([str(ws.root / "a.txt")]), ws.env)
        await engine.close()
        return answer.text

    assert "unknown: internal error (ZeroDivisionError" in asyncio.run(story())


def test_every_wait_has_a_deadline(ws):
    mute = odd_entry("mute", extension=".mute", startupTimeout=500)
    ws.configure("lsp.json", {"odd": odd_entry(), "mute": mute})
    ws.configure("rules.json", {"request_timeout_ms": 1500})
    ws.seed({"a.txt": "alpha\n", "a.mute": "alpha\n"})
    answer_with(ws, {"textDocument/hover": "hang"})

    assert ws.query("hover", "a.txt", 1, 1) == "odd did not answer textDocument/hover in 1.5 s"
    assert len(sent(ws, "$/cancelRequest")) == 1
    assert ws.query("goToDefinition", "a.txt", 1, 1) == "No definition found."

    assert ws.query("hover", "a.mute", 1, 1).startswith("LSP is not ready: mute is still starting")
    wait_until(lambda: servers(ws)["mute", "."]["state"] == "error")
    assert "did not answer initialize in 0.5 s" in ws.query("hover", "a.mute", 1, 1)


@pytest.mark.parametrize("mode", ["pull", "version"])
def test_one_slow_first_check_writes_nothing_off(ws, mode):
    ws.script(mode)
    ws.configure(
        "rules.json", dict.fromkeys(("check_timeout_ms", "edit_timeout_ms", "turn_timeout_ms"), 300)
    )
    ws.write("a.txt", "!hang\n")
    assert ws.check("a.txt").startswith("a.txt: unknown")
    wait_until(lambda: sent(ws, "textDocument/didOpen"))

    assert "## b.txt" in told(ws, "b.txt", "ERROR elsewhere\n", "elsewhere")
    assert "## a.txt" in told(ws, "a.txt", "ERROR at last\n", "at last")


def test_a_crash_ends_the_wait_and_the_server_comes_back_three_times(ws):
    ws.script()
    ws.configure("rules.json", {"check_timeout_ms": 600_000})  # Past the test's own limit.
    ws.seed({"open.txt": "before\n", "a.txt": "fine\n"})
    assert ws.check("open.txt") == "open.txt: clean"

    for crash in range(4):
        ws.write("a.txt", "!crash\n")
        assert ws.check("a.txt") == "a.txt: unknown: scripted exited with status 7: scripted crash"
        ws.write("open.txt", f"after {crash}\n")
        ws.write("a.txt", "fine\n")
        if crash < 3:
            assert ws.check("a.txt") == "a.txt: clean"
            assert ws.query("hover", "open.txt", 1, 1) == f"after {crash}"
    opened = [each["params"]["textDocument"]["uri"] for each in sent(ws, "textDocument/didOpen")]
    assert sum(uri.endswith("open.txt") for uri in opened) == 4

    assert "status 7" in ws.check("a.txt")
    assert servers(ws)["scripted", "."]["state"] == "error"
    assert "No scripted diagnostics (see `lsptape doctor`)" in ws.turn()
    assert "lsptape doctor" not in ws.edit("a.txt", "again\n") + ws.turn()
    ws.ask("reload")
    assert ws.check("a.txt") == "a.txt: clean"


def test_stop_ends_a_stubborn_server_and_its_child(ws):
    ws.configure("lsp.json", {"odd": odd_entry("stubborn")})
    ws.write("a.txt", "alpha\n")
    ws.query("hover", "a.txt", 1, 1)
    server = psutil.Process(servers(ws)["odd", "."]["pid"])
    (child,) = server.children()

    assert ws.run("stop").stdout == "Stopped.\n"
    assert is_gone(server)
    wait_until(lambda: is_gone(child))  # It has its SIGKILL, but nobody here can wait for it.
    # Its `shutdown` timed out, and not even a cancellation may follow that.
    last = [event.method for event in ws.events("sent") if "method" in event.message][-1]
    assert last == "shutdown"


def test_an_idle_server_is_stopped_until_its_next_use(ws, monkeypatch):
    ws.script()
    ws.write("a.txt", "alpha\n")
    hover = requests.Query(
        {"operation": "hover", "path": str(ws.root / "a.txt"), "line": 1, "character": 1}
    )

    async def story():
        engine = Engine(ws.places)
        await engine.open()

        async def server_after_upkeep():
            assert (await engine.handle(hover, ws.env))[0].text == "alpha"
            await engine.stop_idle()
            return (await engine.handle(requests.Status(), ws.env))[0].data["servers"][0]

        first = psutil.Process((await server_after_upkeep())["pid"])
        monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
        assert (await server_after_upkeep())["state"] == "stopped"
        assert is_gone(first)
        monkeypatch.undo()
        assert (await server_after_upkeep())["state"] == "running"
        await engine.close()

    asyncio.run(story())


def test_ignored_files_are_not_read(ws):
    ws.seed({".gitignore": "built/\n", "src/a.py": "x = 1\n"})
    for folder in range(400):
        ws.write(f"built/{folder}/0.py", "import a\n")
        for name in range(1, 50):
            (ws.root / f"built/{folder}/{name}.py").hardlink_to(ws.root / f"built/{folder}/0.py")
    ws.script(extension=".py", name="python")
    daemon = psutil.Process(ws.ask("status")["data"]["pid"])
    daemon.rlimit(resource.RLIMIT_NOFILE, (256, 256))
    unread = (ws.root / "built/7/0.py").stat().st_atime_ns

    assert ws.check("src/a.py") == "src/a.py: clean"
    assert "## src/a.py" in told(ws, "src/a.py", "ERROR planted\n", "planted")
    ws.turn()
    assert (ws.root / "built/7/0.py").stat().st_atime_ns == unread
    assert {event.path for event in ws.events("seen")} == {"src/a.py"}
