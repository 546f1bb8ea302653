"""`lsptape doctor` on the hooks, the log, and a sick server's output."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lsptape.recorder.doctor import examine_hooks, examine_log
from lsptape.recorder.hosts.vocabulary import HOSTS
from lsptape.recorder.lsp.causes import cause_in
from tests.hosts.events import Hooks
from tests.support.programs import LSPTAPE, require
from tests.support.workspace import SCRIPTED_SERVER
from tests.upgrade.release import released


@pytest.fixture
def hooks(ws, at_home, monkeypatch):
    monkeypatch.chdir(ws.root)
    return lambda: [(each.verdict, each.detail) for each in examine_hooks(ws.places)]


@pytest.mark.parametrize("host", HOSTS)
def test_hooks_are_unproven_until_a_step_and_fail_once_their_program_is_gone(ws, init, hooks, host):
    assert hooks()[0][0] == "missing"
    init(host)
    assert hooks()[0][0] == "unproven"
    Hooks(ws, host)("BeforeAgent" if host == "gemini" else "UserPromptSubmit")
    assert hooks()[0][0] == "ok"
    for path in (*ws.root.rglob("*.json"), *ws.root.rglob("*.js")):
        path.write_text(path.read_text().replace(LSPTAPE, "/gone/lsptape"))
    assert hooks() == [("failed", "the hooks call /gone/lsptape, which is not there")]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "cause"),
    [
        ('"Stop"', '"Other"', "failed", "no hook for Stop"),
        ("{", '{"disableAllHooks": true,', "failed", "turns all hooks off"),
        ("{", "{ // Mine.", "failed", "line 1 has a comment"),
        ("|mcp__.+", "", "outdated", "another version"),
    ],
)
def test_a_fault_in_the_settings_is_named(ws, init, hooks, old, new, verdict, cause):
    init("claude")
    ws.write(".claude/settings.json", ws.read(".claude/settings.json").replace(old, new, 1))
    ((found, detail),) = hooks()
    assert found == verdict and cause in detail


def test_a_log_that_is_damaged_or_cannot_be_made_fails(ws):
    blocked = Path(ws.places.folder).parent
    blocked.write_text("")
    assert "cannot be written" in examine_log(ws.places).detail
    blocked.unlink()
    assert examine_log(ws.places).verdict == "ok"
    ws.turn()
    ws.stop()
    assert "sessions: 1" in examine_log(ws.places).detail

    with open(ws.places.log, "r+b") as log:
        log.seek(-4096, 2)
        log.write(b"\xff" * 4096)
    done = ws.run("doctor", "--json")
    assert (done.returncode, json.loads(done.stdout)["log"]["verdict"]) == (1, "failed")


@pytest.mark.parametrize(
    ("program", "source", "cause"),
    [
        ("node", "require('absent')", "Error: Cannot find module 'absent'"),
        (
            "node",
            "Error.stackTraceLimit = 99; (function f(n) { n ? f(n - 1) : n.a.b })(99)",
            "Type",
        ),
        (sys.executable, "import absent", "ModuleNotFoundError: No module named 'absent'"),
    ],
)
def test_the_cause_is_found_amid_a_runtimes_stack(program, source, cause):
    flag = "-e" if program == "node" else "-c"
    done = subprocess.run([require(program), flag, source], capture_output=True, text=True)
    assert cause_in(done.stderr).startswith(cause)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("panic: no memory\n\ngoroutine 1 [running]:\nerror.f()\n\ta.go:1\n", "panic: no memory"),
        ("thread 'x' panicked at a.rs:1:\nno\nnote: b", "thread 'x' panicked at a.rs:1: no"),
        ("error: no such binary\n\nStack backtrace:\n 0: a\n 1: b\n", "error: no such binary"),
        ("a\nb\n\nc\nusage: d\n", "b | c | usage: d"),
    ],
)
def test_the_cause_in_other_outputs(output, cause):
    assert cause_in(output) == cause


def test_a_server_that_runs_but_finds_nothing_is_quoted(ws):
    server = f"echo 'ERROR no standard library' >&2; exec {sys.executable} {SCRIPTED_SERVER} pull"
    ws.script(command="/bin/sh", args=["-c", server])
    assert "It said: ERROR no standard library" in ws.run("doctor", "scripted").stdout


@pytest.mark.parametrize("host", HOSTS)
def test_the_hooks_of_the_release_are_no_fault(ws, hooks, host):
    subprocess.run([released(), "init", host], cwd=ws.root, env=ws.env, check=True)
    assert [verdict for verdict, _ in hooks()] in (["outdated"], ["unproven"])


def test_an_engine_that_runs_out_of_memory_behind_its_wrapper_is_quoted(ws):
    ws.install("typescript-language-server")
    done = ws.run("doctor", "typescript", env={"NODE_OPTIONS": "--max-old-space-size=12"})
    assert done.returncode == 1 and "heap out of memory" in done.stdout, done.stdout
