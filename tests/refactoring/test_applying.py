"""Writing a scripted server's edits: all or none, and each refusal."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lsptape.recorder.workspace.journal import Batch, Journal, Rewrite
from lsptape.replay.errors import LsptapeError
from tests.languages.helpers import answer_with, odd_entry, sent, span
from tests.refactoring.judges import contents
from tests.support.programs import LSPTAPE
from tests.support.workspace import wait_until

RENAME = "apply", "rename", "a.txt", 1, 1, "--new-name", "omega"


def edits(ws, *paths, text="omega"):
    changes = {
        (ws.root / path).as_uri(): [{"range": span(0, 0, 5), "newText": text}] for path in paths
    }
    return {"changes": changes}


@pytest.fixture
def odd(ws):
    ws.configure("lsp.json", {"odd": odd_entry()})
    ws.seed({"a.txt": "alpha\n", "b.txt": "alpha beta\n"})
    answer_with(ws, {"textDocument/rename": edits(ws, "a.txt", "b.txt")})
    return ws


def refusal(ws, *arguments, **options):
    before, done = contents(ws), ws.run(*arguments, **options)
    assert (done.returncode, done.stdout, contents(ws)) == (1, "", before)
    return done.stderr


@pytest.mark.parametrize("checked_before", [True, False])
def test_an_older_error_that_a_rename_rewords_stays_an_older_one(ws, checked_before):
    users = {f"use{n}.py": "from price import price\n\nprice()\n" for n in range(7)}
    ws.seed({"price.py": "def price(n: int) -> int:\n    return n\n"} | users)
    ws.turn()
    ws.check("price.py", *(users if checked_before else ()))
    told = ws.run("apply", "rename", "price.py", 1, 5, "--new-name", "cost").stdout
    assert "`cost` at use0.py:3:1, use1.py:3:1, use2.py:3:1 (already there)\n" in told
    assert told.endswith("\n(Not checked: 3 of the changed files. Any findings will come later.)\n")
    assert "of function `cost`" in ws.query("diagnostics")
    assert ws.turn(stopping=True) == ""


def test_files_keep_their_form_and_others_are_left_and_listed(odd):
    odd.seed({".gitignore": "dist/\n", "dist/built.txt": "alpha\n", "dist/more.txt": "an alpha\n"})
    odd.write("b.txt", b"\xef\xbb\xbfalpha\r\ncaf\xe9\nend")
    (odd.root / "b.txt").chmod(0o751)
    (outside := odd.folder / "outside.txt").write_text("alpha\n")
    (odd.root / "link.txt").symlink_to(outside)
    paths = "a.txt", "b.txt", "dist/built.txt", outside, "link.txt"
    error = {"range": span(0), "severity": 1, "message": "broken"}
    assert odd.check("a.txt", "b.txt") == "a.txt: clean\nb.txt: clean"
    answer_with(
        odd,
        {
            "textDocument/rename": edits(odd, *paths, text="omega\n+"),
            "textDocument/diagnostic": {"kind": "full", "items": [error]},
        },
    )

    done = odd.run(*RENAME)
    assert done.returncode == 0 and done.stdout.splitlines()[:3] == [
        "Made 2 edits in a.txt, b.txt.",
        f"(Left unchanged: {outside}, link.txt: it is outside the workspace)",
        "(Left unchanged: dist/built.txt, dist/more.txt: git ignores it)",
    ]
    assert "## b.txt\n  Error (1:1) [odd]: broken" in done.stdout or "b.txt:1:1" in done.stdout
    assert contents(odd)["b.txt"] == b"\xef\xbb\xbfomega\r\n+\r\ncaf\xe9\nend"
    assert (odd.root / "b.txt").stat().st_mode & 0o777 == 0o751
    assert odd.read("dist/built.txt") == outside.read_text() == "alpha\n"
    assert odd.turn() == ""


def test_each_refusal_has_its_cause_and_changes_nothing(odd):
    odd.seed({".gitignore": "dist/\n"})
    assert "read-only" in refusal(odd, *RENAME, env={"LSPTAPE_READ_ONLY": "1"})
    for arguments, cause in {
        ("hover", "a.txt", 1, 1): "hover changes nothing",
        ("rename", "a.txt", 1, 1): "needs a new_name",
        ("rename", "a.txt", 1, 1, "--new-name", "two words"): "cannot be a name",
        ("rename", "a.txt", 1, 1, "--new-name", "alpha"): "already",
        ("codeAction", "a.txt"): "give its title",
        ("moveFile", "a.txt", "--new-name", "b.txt"): "The path b.txt is taken",
        ("moveFile", "a.txt", "--new-name", "a.md"): "give the whole new path",
        ("moveFile", "a.txt", "--new-name", "../a.txt"): "outside the workspace",
        ("moveFile", "a.txt", "--new-name", "dist/a.txt"): "git ignores it",
        ("moveFile", "a.txt", "--new-name", ".git/a.txt"): "not among the sources",
        ("moveFile", "a.txt", "--new-name", "b.txt/a.txt"): "cannot move a.txt",
    }.items():
        assert cause in refusal(odd, "apply", *arguments)

    answer_with(odd, {"textDocument/rename": edits(odd, "a.txt", "b.txt")})
    odd.write("b.txt", "other text\n")
    assert "expects `alpha` at b.txt:1:1" in refusal(odd, *RENAME)
    deletion = {"kind": "delete", "uri": (odd.root / "b.txt").as_uri()}
    answer_with(odd, {"textDocument/rename": {"documentChanges": [deletion]}})
    assert "deletes no file" in refusal(odd, *RENAME)
    assert odd.events("edit") == []


@pytest.mark.parametrize("path", ["b.txt", "new.txt"])
def test_a_file_that_changes_during_the_search_stops_it(odd, path):
    (odd.home / "meanwhile.py").write_text(f"Path({path!r}).write_text('alpha and more')")
    done = odd.run(*RENAME)
    assert done.returncode == 1 and f"{path} changed meanwhile" in done.stderr
    assert (odd.read("a.txt"), odd.read(path)) == ("alpha\n", "alpha and more")


def test_a_search_that_may_be_partial_is_not_applied(odd):
    odd.configure("rules.json", {"request_timeout_ms": 2000})
    odd.configure("lsp.json", {"odd": odd_entry("indexing")})
    assert "still indexing" in refusal(odd, *RENAME)
    (odd.home / "meanwhile.py").write_text("sys.exit(7)")
    assert "exited with status 7" in refusal(odd, *RENAME)


def test_a_fix_is_picked_by_its_title_and_no_command_is_run(odd):
    command = {"title": "Run", "command": "odd.run"}
    fixes = [
        {"title": "Use omega", "edit": edits(odd, "a.txt"), "command": command},
        {"title": "Use omega twice", "edit": edits(odd, "a.txt", "b.txt")},
        {"title": "Install", "command": command},
    ]
    answer_with(odd, {"textDocument/codeAction": fixes})
    fix = "apply", "codeAction", "a.txt", "--query"

    assert "2 fixes match; give the whole title" in refusal(odd, *fix, "omega")
    assert '  - "Install"' in refusal(odd, *fix, "nothing")
    assert "lsptape runs none" in refusal(odd, *fix, "Install")
    assert odd.run(*fix, "Use omega").stdout == "Made 1 edit in a.txt.\n"
    assert (odd.read("a.txt"), odd.read("b.txt")) == ("omega\n", "alpha beta\n")
    assert sent(odd, "workspace/executeCommand") == []
    odd.keep("tool-scripted-apply")


def test_a_daemon_that_is_killed_in_mid_write_is_followed_by_one_whole_state(odd):
    paths = ["a.txt", *(f"f{number:03}.txt" for number in range(300))]
    odd.seed(dict.fromkeys(paths, "alpha\n"))
    answer_with(odd, {"textDocument/rename": edits(odd, *paths)})
    odd.check("a.txt")
    before, daemon = contents(odd), int(Path(odd.places.lock).read_text())

    with subprocess.Popen([LSPTAPE, *map(str, RENAME)], cwd=odd.root, env=odd.env) as client:
        while odd.read("a.txt") == "alpha\n":
            assert client.poll() is None
        os.kill(daemon, signal.SIGSTOP)
        client.kill()
        os.kill(daemon, signal.SIGKILL)
    was_finished = odd.read(paths[-1]) == "omega\n"
    wait_until(lambda: odd.run("turn").returncode == 0)

    renamed = before | dict.fromkeys(paths, b"omega\n")
    assert contents(odd) in ([before, renamed] if was_finished else [before])


# Dies at its Nth change of a name on disk, which is how every write ends.
_DYING = """
import os, pathlib, pickle, sys
from lsptape.recorder.workspace.journal import Journal
left = int(sys.argv[3])
def count(event, _):
    global left
    if event == "os.rename" and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(count)
Journal(sys.argv[1], pathlib.Path(sys.argv[2])).write(pickle.load(sys.stdin.buffer))
"""


def test_a_batch_is_undone_wherever_it_was_cut_short(ws):
    ws.seed({"a.txt": "old a", "old/b.txt": "old b", "c.txt": "old c"})
    rewrites = [Rewrite("a.txt", b"old a", b"new a"), Rewrite("old/b.txt", b"old b", b"new b")]
    rewrites.append(Rewrite("made/d.txt", None, b"new d"))
    batch = Batch("mine", rewrites, {"old": "deep/new", "c.txt": "e.txt"})
    before, file = set(ws.root.rglob("*")), ws.home / "journal"
    texts, journal = contents(ws), Journal(str(ws.root), file)

    for step in range(7):
        command = [sys.executable, "-c", _DYING, ws.root, file, str(step)]
        assert subprocess.run(command, input=pickle.dumps(batch)).returncode == 9
        assert journal.recover() is None
        assert (contents(ws), set(ws.root.rglob("*"))) == (texts, before)

    ws.write("old/b.txt", "somebody's")
    with pytest.raises(LsptapeError, match="changed meanwhile"):
        journal.write(batch)
    assert contents(ws) == texts | {"old/b.txt": b"somebody's"}

    ws.write("old/b.txt", "old b")
    journal.write(batch)
    assert journal.recover() == "mine" and b"old a" not in file.read_bytes()
    assert sorted(contents(ws).items()) == [
        ("a.txt", b"new a"),
        ("deep/new/b.txt", b"new b"),
        ("e.txt", b"old c"),
        ("made/d.txt", b"new d"),
    ]
