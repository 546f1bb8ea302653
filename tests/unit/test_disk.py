"""Noticing changes on disk, with each watcher, and where one loses its events or cannot watch."""

import asyncio
import os
import shutil
import time

import pytest

from lsptape.recorder.workspace import watcher
from lsptape.recorder.workspace.disk import Change, Disk
from lsptape.recorder.workspace.regions import CLOCK_TICK_SECONDS, Region
from lsptape.recorder.workspace.tree import Kind
from tests.support.workspace import wait_until

CREATED, CHANGED, DELETED = Kind
FILES = {".gitignore": "build\n", "src/a.py": "1", "build/b.py": "1", "node_modules/c/c.js": "1"}


class Observer:
    """A `Disk`, for tests that have no loop of their own."""

    def __init__(self, ws):
        self.ws, self.run = ws, (runner := asyncio.Runner()).run
        self.close = lambda: (self.run(self.disk.close()), runner.close())

    def start(self, *regions):
        async def start():
            self.disk = Disk(self.ws.places.root, self.ws.places.home)
            await self.disk.scanned

        self.run(start())
        self.cover(*regions)
        assert self.changes() == []
        return self

    def cover(self, *regions, since=None):
        self.run(self.disk.cover(dict.fromkeys(regions, since or a_later_tick())))

    def changes(self):
        async def changes():
            return [each async for batch in self.disk.changes(patient=True) for each in batch]

        return self.run(changes())

    def kinds(self, ignored=False):
        """The changes to files with an extension. A file that was only just written may recur."""
        changes = (each for each in self.changes() if each.ignored is ignored)
        found = {each.path: each.kind for each in changes if os.path.splitext(each.path)[1]}
        a_later_tick()
        self.changes()
        return found


def a_later_tick():
    now = time.time()
    wait_until(lambda: time.time() > now + 2 * CLOCK_TICK_SECONDS)
    return time.time()


@pytest.fixture(params=["inotify", "portable", "overflowing"])
def observer(request, ws, monkeypatch):
    monkeypatch.setenv("LSPTAPE_WATCHER", request.param)
    if request.param == "overflowing":
        monkeypatch.setattr(watcher.Watcher, "touched", lambda self: None)
    ws.seed(FILES)
    yield (observer := Observer(ws))
    observer.close()


@pytest.fixture
def plain(ws):
    yield (observer := Observer(ws))
    observer.close()


def test_each_change_is_reported_once(ws, observer):
    assert set(observer.start().disk.tree.files) == {".gitignore", "src/a.py"}
    ws.write("src/a.py", "22")
    ws.write("src/deep/er/b.py", "1")
    ws.write("build/new.py", "1")
    ws.write("env/pyvenv.cfg", "")
    assert {c[:2] for c in observer.changes()} == {
        ("src/a.py", CHANGED),
        ("src/deep/er/b.py", CREATED),
    }
    assert observer.changes() == []

    (ws.root / "src/deep").rename(ws.root / "moved")
    assert observer.kinds() == {"src/deep/er/b.py": DELETED, "moved/er/b.py": CREATED}
    ws.write("moved/er/b.py", "22")
    assert observer.kinds() == {"moved/er/b.py": CHANGED}

    shutil.rmtree(ws.root / "src")
    ws.write("src/other.py", "1")
    assert observer.kinds() == {"src/a.py": DELETED, "src/other.py": CREATED}
    ws.write("src/other.py", "22")
    assert observer.kinds() == {"src/other.py": CHANGED}


def test_what_git_ignores_changes_for_servers_alone(ws, observer):
    observer.start(Region(str(ws.root)))
    ws.write("build/b.py", "22")
    ws.write("build/new/n.py", "1")
    (ws.root / "node_modules/c/c.js").unlink()
    expected = {"build/b.py": CHANGED, "build/new/n.py": CREATED, "node_modules/c/c.js": DELETED}
    assert observer.kinds(ignored=True) == expected

    ws.write("../next/b.py", "333")
    a_later_tick()
    observer.changes()
    (ws.root / "build").rename(ws.folder / "last")
    (ws.folder / "next").rename(ws.root / "build")
    assert observer.kinds(ignored=True) == {"build/b.py": CHANGED, "build/new/n.py": DELETED}
    ws.write("build/b.py", "4444")
    assert observer.kinds(ignored=True) == {"build/b.py": CHANGED}


def test_a_region_outside_may_come_and_go(ws, observer):
    sdk, settings = ws.folder / "sdk/v1", ws.folder / "settings"
    observer.start(Region(str(sdk)), Region(f"{settings}/one.cfg", "itself"))
    observer.cover(Region(f"{settings}/more", "entries"))
    paths = [f"{sdk}/deep/a.py", f"{settings}/one.cfg", f"{settings}/more/two.cfg"]
    for _ in range(2):
        for kind, text in (CREATED, "1"), (CHANGED, "22"):
            for path in (*paths, f"{settings}/other.cfg", f"{settings}/more/deep/three.cfg"):
                ws.write(path, text)
            assert observer.kinds(ignored=True) == dict.fromkeys(paths, kind)
        shutil.rmtree(sdk), shutil.rmtree(settings)
        assert observer.kinds(ignored=True) == dict.fromkeys(paths, DELETED)


def test_what_was_written_before_a_region_was_listed_is_reported(ws, observer):
    observer.start()
    server_started = a_later_tick()
    ws.write("build/b.py", "22")
    observer.cover(Region(str(ws.root)), since=server_started)
    assert set(observer.kinds(ignored=True)) == {"build/b.py"}


def test_a_change_is_known_by_every_link_to_it(ws, observer):
    ws.seed({"../v1/c.py": "1", "../v2/d.py": "1"})
    links = {"lib": "../v1", "src/again": "../lib", "b.py": "src/a.py", "src/loop": ".."}
    for link, target in links.items():
        (ws.root / link).symlink_to(target)
    observer.start(Region(str(ws.root)))
    ws.write("src/a.py", "22")
    ws.write("lib/c.py", "22")
    aliases = {each.path: set(each.aliases) for each in observer.changes()}
    assert aliases == {"src/a.py": {"b.py"}, f"{ws.folder}/v1/c.py": {"lib/c.py", "src/again/c.py"}}

    (ws.root / "lib").unlink()
    (ws.root / "lib").symlink_to("../v2")
    kinds = observer.kinds(ignored=True)
    assert (kinds["lib/c.py"], kinds["lib/d.py"]) == (DELETED, CREATED)
    ws.write("lib/d.py", "22")
    assert any("lib/d.py" in each.aliases for each in observer.changes())


def test_new_ignore_rules_take_effect(ws, observer):
    observer.start()
    ws.write(".gitignore", "src\n")
    assert observer.kinds() == {"build/b.py": CREATED}
    ws.write("src/a.py", "22")
    ws.write("src/new.py", "1")
    assert observer.kinds() == {}
    ws.git("add", "--force", "src/a.py")
    assert observer.kinds() == {"src/a.py": CREATED}
    ws.write(".git/info/exclude", "b.py\n")
    assert observer.kinds() == {}
    assert set(observer.disk.tree.files) == {".gitignore", "src/a.py"}


def test_each_repository_has_its_own_rules(ws, plain):
    shutil.rmtree(ws.root / ".git")
    for name, rule in ("one", "out"), ("one/inner", "gen"), ("two", "gen"):
        ws.seed({f"{name}/.gitignore": rule, f"{name}/out/a.py": "", f"{name}/gen/a.py": ""})
        ws.git("init", name)
    files = {path for path in plain.start().disk.tree.files if path.endswith(".py")}
    assert files == {"one/gen/a.py", "one/inner/out/a.py", "two/out/a.py"}


def test_any_name_is_listed_and_any_other_passed_over(ws, observer):
    observer.start(Region(str(ws.root)))
    names = ["no\xa0break.py", "tab\t.py", "new\nline.py", ":(top).py", '"q\\.py', "-[*].py"]
    for name in (*names, os.fsdecode(b"\xff.py"), "build/new\nline.py"):
        ws.write(name, "1")
    assert observer.kinds() == dict.fromkeys(names, CREATED)


def test_a_rename_of_case_alone_where_case_does_not_count(ws, plain, monkeypatch):
    """Linux has no such folder at hand, so `lstat` is made to answer as it does in one."""
    ws.write("src/price.py", "1")
    plain.start()
    (ws.root / "src/price.py").rename(ws.root / "src/Price.py")
    lstat = os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: lstat(str(path).replace("price.", "Price.")))
    assert plain.kinds() == {"src/price.py": DELETED, "src/Price.py": CREATED}


def test_without_watches_the_tree_is_compared_and_regions_own_up(ws, plain, monkeypatch):
    monkeypatch.setattr(watcher.InotifyWatcher, "watch", lambda self, folder: False)
    plain.start(Region(str(ws.root)))
    ws.write("a.py", "1")
    assert plain.kinds() == {"a.py": CREATED}
    assert not plain.disk.regions.sees_all_of(str(ws.root))


def test_the_barrier_writes_nothing_into_the_workspace(ws):
    portable, witness = watcher.PortableWatcher(), watcher.InotifyWatcher()
    for folder in (ws.root, ws.root / ".git"):
        portable.watch(str(folder)), witness.watch(str(folder))
    for number in range(200):
        ws.write(name := f"{number}.py", "1")
        assert portable.touched() == witness.touched() == {f"{ws.root}/{name}"}
    shutil.rmtree(portable._barriers)  # As a cleaner of /tmp would.
    assert (portable.touched(), portable.touched()) == (None, set())
    portable.close()


def test_the_home_folder_is_never_searched(ws, plain, monkeypatch):
    monkeypatch.setenv("HOME", str(ws.root))
    ws.write("a.py", "1")
    plain.start(Region(str(ws.root)))
    ws.write("a.py", "22")
    assert (plain.disk.tree.files, plain.changes()) == ({}, [])
    assert not plain.disk.regions.sees_all_of(str(ws.root))


def test_a_change_is_reported_even_if_its_text_was_read_first(ws, plain):
    ws.write("a.py", "old")
    plain.start()
    ws.write("a.py", "newer")
    assert plain.disk.text("a.py") == "newer"
    assert plain.changes() == [Change("a.py", CHANGED, None, "newer")]
    ws.write("a.py", "newer")
    assert plain.changes() == []


def test_an_edit_waits_for_a_new_package_to_be_listed_but_not_for_old_ones(ws, plain):
    ws.seed({**FILES, "../env/site-packages/old/a.py": "1"})
    disk = plain.start(Region(ws.places.root)).disk
    disk.regions.add(Region(f"{ws.folder}/env/site-packages"), a_later_tick())
    ws.write("node_modules/new/b.js", "1")

    _, others = disk._look(patient=False)
    assert "node_modules/new/b.js" in others
    assert disk.regions.is_exploring


def test_a_hidden_link_to_a_folder_is_not_followed_outside_the_workspace(ws, plain):
    ws.seed({"../path/a.py": "1", "../tools/b.py": "1", "../shared/c.py": "1"})
    (ws.folder / "path/.tools").symlink_to("../tools")
    (ws.folder / "path/shared").symlink_to("../shared")
    plain.start(Region(f"{ws.folder}/path"))
    ws.write("../tools/b.py", "22")
    ws.write("../shared/c.py", "22")
    assert {os.path.basename(path) for path in plain.kinds(ignored=True)} == {"c.py"}
