"""Noticing changes on disk, with inotify and without."""

import shutil

import pytest

from lsptape.recorder.workspace.tree import Kind, Tree
from lsptape.recorder.workspace.watcher import Watcher


@pytest.fixture(params=["watched", "polled"])
def tree(request, ws, monkeypatch):
    if request.param == "polled":
        monkeypatch.setattr(Watcher, "touched", lambda self: None)
    ws.seed({".gitignore": "build\n", "src/a.py": "1", "build/b.py": "1", "node_modules/c.js": "1"})
    tree = Tree(ws.places.root, ws.places.home)
    tree.scan()
    return tree


def test_ignored_files_are_left_out(ws, tree):
    assert set(tree.files) == {".gitignore", "src/a.py"}
    ws.write("build/new.py", "1")
    ws.write("env/pyvenv.cfg", "")
    assert tree.changes() == {}


def test_each_change_is_reported_once(ws, tree):
    ws.write("src/a.py", "22")
    ws.write("src/deep/er/b.py", "1")
    assert tree.changes() == {"src/a.py": Kind.CHANGED, "src/deep/er/b.py": Kind.CREATED}
    assert tree.changes() == {}

    (ws.root / "src/deep").rename(ws.root / "moved")
    assert tree.changes() == {"src/deep/er/b.py": Kind.DELETED, "moved/er/b.py": Kind.CREATED}
    ws.write("moved/er/b.py", "22")
    assert tree.changes() == {"moved/er/b.py": Kind.CHANGED}

    shutil.rmtree(ws.root / "src")
    ws.write("src/other.py", "1")
    assert tree.changes() == {"src/a.py": Kind.DELETED, "src/other.py": Kind.CREATED}
    ws.write("src/other.py", "22")
    assert tree.changes() == {"src/other.py": Kind.CHANGED}


def test_a_new_gitignore_takes_effect(ws, tree):
    ws.write(".gitignore", "src\n")
    assert tree.changes() == {".gitignore": Kind.CHANGED, "build/b.py": Kind.CREATED}
    ws.write("src/a.py", "22")
    ws.write("src/new.py", "1")
    assert tree.changes() == {}
    assert set(tree.files) == {".gitignore", "build/b.py"}


def test_the_home_folder_is_never_scanned(ws, monkeypatch):
    monkeypatch.setenv("HOME", str(ws.root))
    ws.write("a.py", "1")
    tree = Tree(ws.places.root, ws.places.home)
    tree.scan()
    ws.write("a.py", "22")
    assert (tree.files, tree.changes()) == ({}, {})
