"""The pytest plugin, as another project's tests use it."""

import json
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference
from tests.cassette import plain_client
from tests.cassette.shelf import CALC, Traffic, problem
from tests.store.support import is_gone
from tests.support.workspace import SCRIPTED_SERVER, wait_until

CLIENT_TEST = """
import os, subprocess, sys
from lsptape.replay.protocol.framing import FrameReader, frame

def test_hover(lsptape_server, tmp_path):
    command = lsptape_server([os.environ["SERVER"], {server!r}, "pull"])
    document = dict(uri=(tmp_path / "a.txt").as_uri(), version=1, text=os.environ["TEXT"])
    place = dict(textDocument=document, position=dict(line=0, character=0))
    said = [
        dict(id=1, method="initialize", params=dict(rootUri=tmp_path.as_uri())),
        dict(method="textDocument/didOpen", params=dict(textDocument=document)),
        dict(id=2, method="textDocument/hover", params=place),
    ]
    heard = subprocess.run(command, input=b"".join(map(frame, said)), stdout=subprocess.PIPE)
    assert FrameReader().feed(heard.stdout)[-1].get("result") == dict(contents=document["text"])
    assert document["text"] != "doomed"
"""


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("HOME", str(pytester.path))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeini("[pytest]\naddopts = -p lsptape")
    return pytester


def test_cassettes_are_tests_on_any_worker_and_a_failure_is_readable(project):
    shelf = project.mkdir("cassettes")
    (shelf / "same.jsonl").write_bytes(CALC.read_bytes())
    (shelf / "changed.jsonl").write_text(CALC.read_text().replace("calc.ts:6:30", "calc.ts:6:31"))
    (shelf / "emptied.jsonl").touch()
    objects = [json.loads(line) for line in CALC.read_bytes().splitlines()]
    for name, indent in ("sorted", None), ("indented", 2):
        lines = (json.dumps(each, sort_keys=True, indent=indent) for each in objects)
        (shelf / f"{name}.jsonl").write_text("\n".join(lines))
    (shelf / "another-tools.jsonl").write_text('{"request": 1}\n')
    project.makepyfile("""
        def test_rules(lsptape_replay):
            replayed = lsptape_replay("cassettes/same.jsonl", min_severity="hint")
            assert replayed.verdicts("calc.ts", 9, "never read")[:2] == ["pending", "injected"]
    """)

    result = project.runpytest_subprocess("-p", "xdist", "-n", "2")
    result.assert_outcomes(passed=3, failed=3)
    result.stdout.fnmatch_lines(["*indented.jsonl: a JSON formatter has spread its objects*"])
    result.stdout.fnmatch_lines(
        ["-  | calc.ts:6:31*", "+  | calc.ts:6:30*", '> #* {"kind":"finished"*']
    )
    result.stdout.fnmatch_lines(["cannot read cassette *emptied.jsonl: it is empty"])


def test_record_modes(project, monkeypatch):
    project.makepyfile(test_editor=CLIENT_TEST.format(server=SCRIPTED_SERVER))
    cassette = project.path / "cassettes/test_editor/test_hover.jsonl"

    def run(text, *options, server="not-installed"):
        monkeypatch.setenv("SERVER", server)
        monkeypatch.setenv("TEXT", text)
        return project.runpytest_inprocess(*options)

    with monkeypatch.context() as patched:
        patched.setenv("CI", "true")
        run("one", server=sys.executable).stdout.fnmatch_lines(["*--lsptape-record=rewrite"])
    assert not cassette.exists()

    run("one", server=sys.executable).assert_outcomes(passed=1)
    recorded = cassette.read_text()
    run("one").assert_outcomes(passed=2)  # The new cassette is a test too.
    run("two").stdout.fnmatch_lines(['lsptape serve: * line 1 of a.txt is "two", and was "one"'])
    run(
        "doomed", "--lsptape-record=rewrite", "test_editor.py", server=sys.executable
    ).assert_outcomes(failed=1)
    assert cassette.read_text() == recorded
    run("two", "--lsptape-record=rewrite", "test_editor.py", server=sys.executable).assert_outcomes(
        passed=1
    )
    assert '"contents":"two"' in cassette.read_text()
    assert run("two", "--lsptape-record=onse").ret == pytest.ExitCode.USAGE_ERROR
    assert not (project.path / ".lsptape").exists()


SHARING_TESTS = """
import os, sys, pytest
from plain_client import Client

SERVER = [os.environ["SERVER"], {server!r}, "pull"]

@pytest.fixture(scope={scope!r})
def shared(lsptape_server, tmp_path_factory):
    client = Client(lsptape_server(SERVER), tmp_path_factory.mktemp("project"))
    yield client
    client.process.kill()

def test_first(shared):
    assert shared.hover("one") == "one"

def test_silence(shared):
    shared.open(os.environ["TEXT"], "b.txt")

def test_last(shared):
    assert shared.hover("three", "c.txt") == "three"

def test_restarts(lsptape_server, tmp_path):
    command = lsptape_server(SERVER)
    for text in "one", "two":
        client = Client(command, tmp_path)
        assert (client.hover(text), client.end()) == (text, 0)

def test_crash(lsptape_server, tmp_path):
    cassette = "cassettes/test_sharing/test_restarts.jsonl"
    client = Client(lsptape_server(SERVER, cassette, crash=["textDocument/hover"]), tmp_path)
    assert (client.hover("one"), client.process.wait()) == (None, 1)
"""


@pytest.mark.parametrize("scope", ["module", "session"])
def test_a_shared_server_and_a_restarted_one(project, monkeypatch, scope):
    project.makepyfile(
        test_sharing=SHARING_TESTS.format(server=SCRIPTED_SERVER, scope=scope),
        plain_client=Path(plain_client.__file__).read_text(),
    )

    def run(*options, text="two", server="not-installed"):
        monkeypatch.setenv("SERVER", server)
        monkeypatch.setenv("TEXT", text)
        return project.runpytest_inprocess("test_sharing.py", *options)

    run(server=sys.executable).assert_outcomes(passed=5)
    kept = sorted(path.stem for path in (project.path / "cassettes/test_sharing").iterdir())
    assert kept == ["shared", "test_restarts", "test_restarts.start2"]
    run("-k", "not crash", "--lsptape-require-played").assert_outcomes(passed=4)
    run("-k", "last").assert_outcomes(passed=1)

    stale = run("-k", "not last", text="broken")
    stale.assert_outcomes(passed=3, failed=1)
    stale.stdout.fnmatch_lines(
        ["*_ test_silence _*", '* line 1 of b.txt is "broken", and was "two"']
    )
    unplayed = run("-k", "last", "--lsptape-require-played")
    unplayed.assert_outcomes(passed=1, errors=1)
    unplayed.stdout.fnmatch_lines(["never played: the text of a.txt, event #* of shared.jsonl, *"])


AGENT_TEST = """
import asyncio, os, lsptape

def test_agent(lsptape_agent, tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("fine")
    (tmp_path / "unopened.txt").write_text(os.environ.get("UNOPENED", ""))
    with lsptape.Session(tmp_path) as session:
        assert [tool.name for tool in session.tools] == ["lsp"]
        assert "fine" in session.query("hover", "a.txt", 1, 1).text
        assert session.query("diagnostics", "a.txt").ok
        assert "injected" not in [each.verdict for each in session.why("a.txt")]
        file.write_text(os.environ["TEXT"])
        told = session.edited("a.txt")
        file.write_text(os.environ.get("UNREPORTED", os.environ["TEXT"]))
        told += session.turn()
        if os.environ["TEXT"] == "ERROR broken":
            assert "Error (1:1)" in told
            assert "injected" in [each.verdict for each in session.why("a.txt", 1)]

    async def ask_at_once():
        async with lsptape.AsyncSession(tmp_path, read_only=True) as session:
            asked = (session.query("hover", "a.txt", 1, column) for column in (1, 2))
            return [answer.text for answer in await asyncio.gather(*asked)]

    assert all("ERROR broken" in text for text in asyncio.run(ask_at_once())) or not told
"""


def test_an_agent_is_recorded_then_served_with_no_server_and_leaves_no_daemon(project, monkeypatch):
    project.makepyfile(test_agent=AGENT_TEST)
    script = f'echo $PPID > {project.path}/daemon.pid; exec "$@"'
    server = {
        "command": "/bin/sh",
        "args": ["-c", script, "sh", sys.executable, SCRIPTED_SERVER, "pull"],
    }
    config = project.mkdir(".lsptape") / "lsp.json"
    config.write_text(json.dumps({"scripted": server | {"extensionToLanguage": {".txt": "text"}}}))
    monkeypatch.setenv("TEXT", "ERROR broken")

    project.runpytest_subprocess("test_agent.py").assert_outcomes(passed=1)
    pid = int((project.path / "daemon.pid").read_text())
    with suppress(psutil.NoSuchProcess):
        daemon = psutil.Process(pid)
        wait_until(lambda: is_gone(daemon))
    assert list(config.parent.iterdir()) == [config]

    config.unlink()
    served = project.runpytest_inprocess("--lsptape-require-played")
    served.assert_outcomes(passed=3)  # Each session's cassette is a test too.
    monkeypatch.setenv("UNREPORTED", "fine")
    undone = project.runpytest_inprocess("test_agent.py")
    undone.assert_outcomes(failed=1)
    undone.stdout.fnmatch_lines(['*this turn; * is "fine", and was "ERROR broken"'])
    monkeypatch.delenv("UNREPORTED")
    monkeypatch.setenv("UNOPENED", "other")
    changed = project.runpytest_inprocess("test_agent.py")
    changed.assert_outcomes(failed=1)
    changed.stdout.fnmatch_lines(["*this query; * but unopened.txt has changed on disk"])
    monkeypatch.delenv("UNOPENED")
    monkeypatch.setenv("TEXT", "ERROR other")
    stale = project.runpytest_inprocess("test_agent.py")
    stale.assert_outcomes(failed=1)
    stale.stdout.fnmatch_lines(['* edit a.txt, event #*"ERROR other", and was "ERROR broken"'])
    assert list(config.parent.iterdir()) == []


APPLYING_TEST = """
import os, lsptape

def test_apply(lsptape_agent, tmp_path):
    ending, secret = os.environ["ENDING"], "api_key = 'a1b2c3d4e5f6'"
    (tmp_path / "calc.py").write_bytes(f"{secret}{ending}def add(): ...{ending}".encode())
    (tmp_path / "use.py").write_text("from calc import add\\n")
    with lsptape.Session(tmp_path) as session:
        answer = session.apply("rename", "calc.py", symbol="add", new_name="plus")
        assert answer.ok and "use.py" in answer.text
        assert "def plus" in session.query("hover", "use.py", 1, symbol="plus").text
    renamed = f"{secret}{ending}def plus(): ...{ending}"
    assert (tmp_path / "calc.py").read_bytes() == renamed.encode()
    assert (tmp_path / "use.py").read_text() == "from calc import plus\\n"
"""


def test_an_agents_rename_is_made_again_but_never_outside_its_workspace(project, monkeypatch):
    project.makepyfile(test_apply=APPLYING_TEST)
    monkeypatch.setenv("ENDING", "\n")
    project.runpytest_subprocess("test_apply.py").assert_outcomes(passed=1)
    cassette = project.path / "cassettes/test_apply/test_apply.jsonl"
    assert "a1b2c3d4e5f6" not in cassette.read_text()
    monkeypatch.setenv("ENDING", "\r\n")
    project.runpytest_inprocess("test_apply.py", "--lsptape-record=none").assert_outcomes(passed=1)

    outside = re.sub(r'"use.py"(?!:"\w{8}")', '"../use.py"', cassette.read_text())  # No checksum.
    cassette.write_text(outside)
    project.makeconftest("""
        import pytest

        @pytest.fixture(autouse=True)
        def neighbour(tmp_path):
            (tmp_path.parent / "use.py").write_text("from calc import add\\n")
    """)
    refused = project.runpytest_inprocess("test_apply.py")
    refused.stdout.fnmatch_lines(["*would write ../use.py, which is no file of the workspace"])


def test_a_clients_cassette_does_not_fail_for_our_wording(project):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem("found"))
    export(traffic.tape, path := project.path / "client.jsonl", Machine())
    assert "Problems found" in path.read_text()
    path.write_text(path.read_text().replace("Problems found", "Troubles seen"))
    assert first_difference(Cassette(path)) is None
    project.runpytest_inprocess().assert_outcomes(passed=1)


def test_loading_the_plugin_imports_nothing_else():
    code = (
        "import sys, pytest; before = set(sys.modules); "
        "import lsptape.replay.testing.pytest_plugin, lsptape.recorder.fixtures.plugin; "
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    names = " ".join(name.rpartition(".")[2] for name in loaded.split())
    assert (
        names
        == "lsptape recorder fixtures failures plugin replay errors testing modes pytest_plugin"
    )
