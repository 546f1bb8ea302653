"""`run` and `record` on the scripted server: nothing recorded is lost, and no miss is hidden."""

import os
import shlex
import shutil
import signal
import sys

import psutil
import pytest

from lsptape.replay.cassette.format import Cassette
from lsptape.replay.model.events import ENDED_BY_CLIENT, ServerExited
from tests.cassette import plain_client
from tests.cassette.plain_client import Client
from tests.store.support import is_gone
from tests.support.programs import LSPTAPE, REPOSITORY
from tests.support.workspace import SCRIPTED_SERVER, wait_until

SERVER = [sys.executable, "-S", str(SCRIPTED_SERVER), "pull"]
SUITE = shlex.join([sys.executable, "-S", plain_client.__file__])


@pytest.fixture
def run(ws):
    """Runs a shell command as the suite. The server `scripted` is installed until `uninstall`."""
    (program := ws.bin / "scripted").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo "scripted 1" && exit 3\n'
        f"exec {shlex.join(SERVER)}\n"
    )
    program.chmod(0o755)
    ws.env.pop("CI", None)

    def run(script, *options, server="scripted"):
        return ws.run(
            "run", "--dir", "tapes", "--server", server, *options, "--", "/bin/sh", "-c", script
        )

    run.uninstall = program.unlink
    return run


def test_a_suite_is_recorded_then_served_filtered_shuffled_and_in_parallel(ws, run):
    tests = "'ERROR one' 'ERROR two' 'NEEDS it' 'NEEDS it+HAS it'"
    recorded = run(f"{SUITE} scripted {tests}; scripted --version")
    assert (recorded.returncode, recorded.stdout) == (3, "one;two;nothing has it;;scripted 1\n")
    assert "recorded 5 starts of scripted in tapes" in recorded.stderr
    run.uninstall()

    served = run(f"{SUITE} scripted {tests}; scripted --version", "--require-played")
    assert (served.returncode, served.stdout, served.stderr) == (3, recorded.stdout, "")
    shuffled = run(f"{SUITE} $LSPTAPE_SERVER 'NEEDS it+HAS it' 'ERROR two' 'NEEDS it'")
    assert (shuffled.returncode, shuffled.stdout) == (0, ";two;nothing has it;")
    parallel = run(f"for n in 1 2 3; do {SUITE} scripted 'ERROR one' & done; wait")
    assert (parallel.returncode, parallel.stdout) == (0, "one;" * 3)

    stale = run(f"{SUITE} scripted 'ERROR too'")
    assert stale.returncode == 1
    assert 'line 1 of a.txt is "ERROR too", and was "ERROR two"' in stale.stderr
    unopened = run(f"{SUITE} scripted 'NEEDS it+HAS other'")
    assert unopened.returncode == 1 and "but other.txt has changed on disk" in unopened.stderr
    unplayed = run(f"{SUITE} scripted 'ERROR one'", "--require-played")
    assert (unplayed.returncode, unplayed.stderr.count("never played")) == (1, 3)
    other = run("scripted --strict </dev/null; true")
    assert other.returncode == 1 and 'the list of arguments is ["--strict"]' in other.stderr


def test_a_globally_ignored_file_is_neither_recorded_nor_missed(ws, run):
    (ws.home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignored\n")
    (ws.home / "ignored").write_text("other*\n")
    suite = f"HOME=/nowhere TMPDIR=$PWD {SUITE} scripted"
    assert run(f"{suite} 'ERROR one+mine'").returncode == 0
    (recorded,) = (path.read_text() for path in (ws.root / "tapes").iterdir())
    assert '"checksums"' in recorded and "other.txt" not in recorded
    served = run(f"{suite} 'ERROR one+yours'")
    assert (served.returncode, served.stderr) == (0, "")


def test_modes_and_a_failed_suite_never_cost_a_cassette(ws, run):
    def cassettes():
        return {path.name: path.read_text() for path in (ws.root / "tapes").iterdir()}

    unrecorded = run("scripted </dev/null; true", "--mode", "none")
    assert unrecorded.returncode == 1 and "there is no recording" in unrecorded.stderr
    assert "no such program" in run("true", server="absent").stderr
    assert "never started scripted" in run("true").stderr

    run(f"{SUITE} scripted 'ERROR one'").check_returncode()
    (ws.root / "tapes/scripted-notes.jsonl").write_text("someone's own")
    before = cassettes()
    assert run(f"{SUITE} scripted 'ERROR two'; exit 7", "--mode", "rewrite").returncode == 7
    assert cassettes() == before
    # A program that is named by its path is exported, and hides nothing on PATH.
    script = f"{SUITE} $LSPTAPE_SERVER 'ERROR two' && {SUITE} scripted 'ERROR three'"
    run(script, "--mode", "rewrite", server=ws.bin / "scripted").check_returncode()
    kept = "".join(cassettes().values())
    assert [text in kept for text in ("ERROR one", "ERROR two", "ERROR three", "someone")] == [
        False,
        True,
        False,
        True,
    ]


def test_a_client_may_write_just_after_its_served_server_has_exited(ws, run):
    late = (
        "import sys; from tests.cassette.plain_client import Client; "
        "client = Client(['scripted'], '/'); client.ask('shutdown'); client.send(method='exit'); "
        "client.process.wait(); sys.argv[1:] and client.open('late')"
    )
    suite = f"cd {shlex.quote(str(REPOSITORY))}; {shlex.join([sys.executable, '-S', '-c', late])}"
    run(suite).check_returncode()
    run(f"{suite} late").check_returncode()


def close_input(process):
    process.stdin.close()


def terminate_group(process):
    os.killpg(process.pid, signal.SIGTERM)


def kill_group(process):
    os.killpg(process.pid, signal.SIGKILL)


def kill_descendants(process):
    parent = psutil.Process(process.pid)
    for each in [parent, *parent.children(recursive=True)]:
        each.kill()


@pytest.mark.parametrize("end", [close_input, terminate_group, kill_group, kill_descendants])
def test_a_recording_is_whole_after_any_ending_and_none_is_served_as_a_crash(ws, end):
    (project := ws.folder / "temporary").mkdir()
    cassette = ws.folder / "t.jsonl"
    failing_at_the_end = ["/bin/sh", "-c", f"{shlex.join(SERVER)}; exit 1"]
    client = Client([LSPTAPE, "record", "../t.jsonl", "--", *failing_at_the_end], project, ws.env)
    family = psutil.Process(client.process.pid).children(recursive=True)
    assert client.hover("one") == "one"
    client.open("its last words", "b.txt")
    shutil.rmtree(project)
    end(client.process)
    if client.process.wait() == -signal.SIGKILL:
        wait_until(cassette.exists)
    wait_until(lambda: all(map(is_gone, family)))
    assert "its last words" in cassette.read_text()
    if end is close_input:
        assert ServerExited("sh", 1, ENDED_BY_CLIENT) in [
            entry.event for entry in Cassette(cassette)
        ]

    client = Client([LSPTAPE, "serve", cassette, "--require-played"], ws.root, ws.env)
    assert client.hover("one") == "one"
    client.open("its last words", "b.txt")
    assert client.end() == 0


def test_a_cassette_that_cannot_be_written_is_an_error_and_a_miss_is_one_too(ws):
    (ws.root / "file").touch()
    lost = ws.run("record", "file/t.jsonl", "--", "/bin/true")
    assert lost.returncode == 1 and "no cassette was written: cannot write" in lost.stderr

    Client([LSPTAPE, "record", "t.jsonl", "--", *SERVER], ws.root, ws.env).end()
    client = Client([LSPTAPE, "serve", "t.jsonl"], ws.root, ws.env)
    client.open("new")
    assert client.end() == 1
    crashing = Client([LSPTAPE, "serve", "t.jsonl", "--crash", "shutdown"], ws.root, ws.env)
    assert (crashing.ask("shutdown"), crashing.process.wait()) == (None, 1)
