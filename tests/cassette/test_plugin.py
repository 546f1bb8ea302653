"""The pytest plugin, as another project's tests use it."""

import subprocess
import sys

import pytest

from tests.cassette.shelf import CALC
from tests.support.workspace import SCRIPTED_SERVER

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
    (shelf / "another-tools.jsonl").write_text('{"request": 1}\n')
    project.makepyfile("""
        def test_rules(lsptape_replay):
            replayed = lsptape_replay("cassettes/same.jsonl", min_severity="hint")
            assert replayed.verdicts("calc.ts", 9, "never read")[:2] == ["pending", "injected"]
    """)

    result = project.runpytest_subprocess("-p", "xdist", "-n", "2")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(
        ["-  | calc.ts:6:31", "+  | calc.ts:6:30", '> #* {"kind":"finished"*']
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


def test_loading_the_plugin_imports_nothing_else():
    code = (
        "import sys, pytest; before = set(sys.modules); "
        "import lsptape.replay.testing.pytest_plugin; print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    names = [name.rpartition(".")[2] for name in loaded.split()]
    assert names == ["lsptape", "replay", "testing", "pytest_plugin"]
