"""A daemon that hangs, cannot start, loses its socket or meets another installation."""

import os
import shutil
import signal
from contextlib import contextmanager
from glob import glob
from pathlib import Path

import psutil
import pytest

from lsptape.recorder.client.connection import Connection
from tests.hosts.events import Hooks, write
from tests.support.programs import REPOSITORY
from tests.support.workspace import wait_until
from tests.upgrade.release import Agent, released


def daemon_pid(ws):
    return int(Path(ws.places.lock).read_text())


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def stopped(ws, then=signal.SIGCONT):
    os.kill(pid := daemon_pid(ws), signal.SIGSTOP)
    Path(ws.places.hanging).touch()  # As an earlier hook would have, after its long wait.
    yield
    os.kill(pid, then)


def killed(ws):
    return stopped(ws, then=signal.SIGKILL)


@contextmanager
def unable_to_start(ws):
    ws.stop()
    os.mkdir(ws.places.socket)
    yield
    os.rmdir(ws.places.socket)
    os.truncate(ws.places.daemon_output, 0)


def is_newest(ws, path):
    kept = Path(ws.places.backlog).iterdir()
    return all((ws.root / path).stat().st_ctime > each.stat().st_mtime for each in kept)


def run(hooks, command, effect):
    hooks("PreToolUse", "Bash", {"command": command})
    effect()
    return hooks("PostToolUse", "Bash", {"command": command})


@pytest.mark.parametrize("fault", [stopped, killed, unable_to_start])
def test_an_edit_and_a_command_are_taken_up_later(warm, fault):
    ws, claude = warm, Hooks(warm, "claude")
    ws.seed({"a.txt": "ERROR old\n", "b.txt": ""})
    ws.git("add", "--all")
    claude("UserPromptSubmit")
    with fault(ws):
        ws.write("saved.txt", "ERROR by a person\n")
        assert run(claude, "make", lambda: ws.write("b.txt", "ERROR by the shell\n")) == ""
        assert write(ws, claude, "a.txt", "ERROR old\nERROR by the tool\n") == ""
        assert "daemon" in claude.complaint
        ws.write("later.txt", "ERROR by anyone\n")

    # A new daemon has only git's index for the old texts, which is too little to hold a stop.
    told = claude("Stop") if fault is stopped else claude("Stop") + claude("UserPromptSubmit")
    assert "by the tool" in told and "by the shell" in told
    assert "person" not in told and "anyone" not in told
    assert [edit.paths for edit in ws.events("edit", "one")] == [["a.txt"], ["b.txt"]]
    assert not os.listdir(ws.places.backlog) and not os.path.exists(ws.places.hanging)
    ws.keep("scripted-backlog", "one")


def test_a_save_after_a_command_whose_end_came_late_is_not_the_agents_for_certain(warm):
    ws, claude = warm, Hooks(warm, "claude")
    claude("PreToolUse", "Bash", {"command": "make"})
    with stopped(ws):
        claude("PostToolUse", "Bash", {"command": "make"})
        wait_until(lambda: ws.write("a.txt", "ERROR saved\n") or is_newest(ws, "a.txt"))
    assert "saved" in wait_until(lambda: claude("PostToolBatch"))
    assert claude("Stop") == ""


def test_a_report_that_also_waits_in_the_socket_counts_once_and_from_its_own_time(warm):
    ws, claude = warm, Hooks(warm, "claude")
    with stopped(ws):
        os.unlink(ws.places.hanging)
        run(claude, "make", lambda: ws.write("a.txt", "ERROR by the shell\n"))
        assert "does not answer" in claude.complaint
    assert "by the shell" in wait_until(lambda: claude("Stop"))
    assert len(ws.events("command_started", "one")) == len(ws.events("edit", "one")) == 1


def test_an_edit_that_the_daemon_took_after_all_still_answers_for_its_dependents(ws):
    ws.seed({"price.py": "def price(): ...\n", "till.py": "from price import price\n\nprice()\n"})
    ws.check("price.py")
    ws.ask("announce", "price.py")
    ws.edit("price.py", "def price(tax): ...\n", confirm=False)
    Connection(ws.places, ws.env).postpone("edited", paths=[str(ws.root / "price.py")])
    assert "till.py" in wait_until(lambda: ws.turn(stopping=True))


def test_what_git_brought_during_an_unreported_command_is_nobodys(warm):
    ws, claude = warm, Hooks(warm, "claude")
    ws.git("commit", "--allow-empty", "-m", "start")
    ws.git("switch", "-c", "theirs")
    ws.write("theirs.txt", "ERROR theirs\n")
    ws.git("add", "theirs.txt")
    ws.git("commit", "-m", "theirs")
    ws.git("switch", "-")
    # The log's times are whole seconds.
    log = ws.root / ".git/logs/HEAD"
    wait_until(lambda: ws.root.touch() or int(ws.root.stat().st_mtime) > log.stat().st_mtime)
    with stopped(ws):
        run(claude, "./update", lambda: ws.git("switch", "theirs"))
    assert claude("Stop") == ""
    assert ws.events("command_ended", "one")[0].from_git == ["theirs.txt"]


def test_the_edited_command_is_taken_up_later_too(warm):
    with unable_to_start(warm):
        warm.write("a.txt", "ERROR kept\n")
        assert "did not start" in warm.run("edited", "a.txt").stderr
    assert "kept" in wait_until(warm.turn)


@pytest.mark.parametrize("pattern", [".*", ".sock", ".lock"])
def test_a_cleaned_tmp_leaves_one_daemon_and_a_whole_session(warm, pattern):
    ws, claude = warm, Hooks(warm, "claude")
    assert "first" in write(ws, claude, "a.txt", "ERROR first\n")
    old = daemon_pid(ws)
    for path in glob(ws.places.stem + pattern):
        os.unlink(path)
    told = write(ws, claude, "b.txt", "ERROR second\n")
    assert pattern == ".lock" or is_gone(old)
    wait_until(lambda: is_gone(old))

    assert wait_until(lambda: "second" in told + claude("PostToolBatch"))
    assert "first" in claude("Stop")
    assert [edit.paths for edit in ws.events("edit", "one")] == [["a.txt"], ["b.txt"]]
    ws.keep("scripted-cleaned-tmp", "one")


def installation(ws, name, version):
    """The environment that runs a copy of lsptape, installed just now."""
    folder = ws.folder / name
    shutil.copytree(REPOSITORY / "lsptape", folder / "lsptape", copy_function=shutil.copyfile)
    (about := folder / f"lsptape-{version}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Name: lsptape\nVersion: {version}\n")
    return {"PYTHONPATH": str(folder)}


def test_the_latest_version_takes_over_once_and_serves_the_others(warm):
    ws, first = warm, Hooks(warm, "claude")
    assert "told" in write(ws, first, "a.txt", "ERROR told\n")
    old = daemon_pid(ws)
    newest = Hooks(ws, "claude", env=installation(ws, "newest", "10.0.0"))
    newer = Hooks(ws, "claude", env=installation(ws, "newer", "9.0.0"))

    assert newest("PostToolBatch") == newest.complaint == ""
    assert (serving := daemon_pid(ws)) != old
    for hooks in (first, newer, newest):
        assert hooks("PostCompact") == ""
        assert "told" in wait_until(lambda hooks=hooks: hooks("PostToolBatch"))
    assert daemon_pid(ws) == serving

    shutil.rmtree(ws.folder / "newest")
    assert first("PostToolBatch") == first.complaint == ""
    assert daemon_pid(ws) != serving


def test_the_release_is_served_by_todays_daemon(warm):
    ws, old, serving = warm, Agent(warm, "s", released()), daemon_pid(warm)
    assert "heard" in old.edit("a.txt", "ERROR heard\n")
    assert "by the shell" in old.shell({"b.txt": "ERROR by the shell\n"})
    assert "heard" in old.run("query", "diagnostics", "a.txt")
    assert daemon_pid(ws) == serving
