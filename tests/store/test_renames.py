"""A workspace's history follows its folder, and goes to no other."""

import json
import shutil
from contextlib import closing

import pytest

from tests.support.workspace import Workspace
from tests.upgrade.release import Agent, released


def sessions(ws, folder):
    listed = ws.run("sessions", "--json", cwd=folder).stdout
    return [json.loads(line)["name"] for line in listed.splitlines()]


@pytest.fixture
def recorded(ws):
    ws.script()
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    assert "wrong" in ws.edit("a.txt", "ERROR wrong\n")
    return ws


def test_a_workspace_renamed_under_its_daemon_keeps_its_sessions(recorded):
    root = recorded.root.rename(recorded.folder / "renamed")

    with closing(Workspace(recorded.folder, name="renamed")) as ws:
        assert "wrong" in ws.check("a.txt")  # A writer comes first.
        latest, earlier = sessions(ws, root)
        assert latest == "default" and earlier.startswith("default~")
        assert ws.events("started", "default")[0].root == str(root)
        told = ws.run("why", "a.txt:1", "--session", earlier).stdout
        assert told.startswith("The agent was told of the error at a.txt:1 with the edit")

    recorded.root.mkdir()
    assert sessions(recorded, recorded.root) == []
    recorded.root.rmdir()
    assert len(sessions(recorded, root.rename(recorded.root))) == 2


def test_a_folder_without_git_is_followed_even_if_a_link_takes_its_place(recorded):
    recorded.stop()
    shutil.rmtree(recorded.root / ".git")
    root = recorded.root.rename(recorded.folder / "renamed")
    recorded.root.symlink_to(root)

    assert recorded.run("why", "a.txt:1", cwd=root).stdout.startswith("The agent was told")


def test_a_copy_takes_the_history_only_once_the_original_is_gone(recorded):
    recorded.stop()
    copy = shutil.copytree(recorded.root, recorded.folder / "copy")
    assert sessions(recorded, copy) == []

    shutil.rmtree(recorded.root)
    (other := recorded.folder / "other").mkdir()  # It may well get the same inode.
    assert sessions(recorded, other) == []
    assert sessions(recorded, copy) == ["default"]  # As after a move to another disk.


def test_a_released_log_follows_once_this_version_has_seen_it(ws):
    agent = Agent(ws, "old", released())
    agent.run("turn")
    agent.run("stop")
    assert sessions(ws, ws.root) == ["old"]

    assert sessions(ws, ws.root.rename(ws.folder / "renamed")) == ["old"]
