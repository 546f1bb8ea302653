"""`lsptape verify`: the agent's side again, on whatever serves today."""

import json
import os
import re

import pytest

from lsptape.recorder.lsp.server import LOADING_SECONDS
from lsptape.recorder.verify.drift import verify
from lsptape.recorder.verify.scratch import Scratch
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.errors import LsptapeError
from lsptape.replay.model.settings import RuleSettings
from tests.cassette.shelf import CALC


def test_calc_has_not_drifted_on_the_real_server(ws):
    ws.install("typescript-language-server")
    verified = ws.run("verify", CALC)
    assert verified.returncode == 0, verified.stdout + verified.stderr
    assert verified.stdout.endswith(": no drift\n")


def test_drift_is_shown_and_update_records_anew(ws):
    ws.script()
    ws.seed({"a.txt": "fine\n", "lib.txt": "HAS a wheel\n"})
    ws.check("a.txt")
    assert ws.edit("a.txt", "NEEDS a wheel\n") == ""
    ws.run("export", cassette := ws.folder / "wheel.jsonl")
    ws.stop()
    ws.write("lib.txt", "no longer\n")
    ws.write("a.txt", "the user's own\n")
    logs = sorted(ws.home.rglob("*"))

    drifted = ws.run("verify", cassette, "--workspace", ws.root)
    assert drifted.returncode == 1
    assert "-  (silent)\n" in drifted.stdout
    assert "+  |   Error (1:1) [scripted]: nothing has a wheel\n" in drifted.stdout
    assert (ws.read("a.txt"), sorted(ws.home.rglob("*"))) == ("the user's own\n", logs)

    updated = ws.run("verify", cassette, "--workspace", ws.root, "--update", "--json")
    report = json.loads(updated.stdout)
    assert (updated.returncode, report["outcome"]) == (0, "updated")
    assert "-  (silent)" in report["diff"]
    assert "nothing has a wheel" in cassette.read_text()
    assert "lsptape-verify" not in cassette.read_text()
    assert first_difference(Cassette(cassette)) is None


def test_a_server_that_was_found_running_is_asked_rather_than_waited_for(ws, monkeypatch):
    ws.script()
    ws.seed({"a.txt": "fine\n"})
    ws.run("check", "a.txt", "--session", "earlier")
    assert "new" in ws.edit("b.txt", "ERROR new\n")
    ws.run("export", cassette := ws.folder / "warm.jsonl")

    monkeypatch.setitem(LOADING_SECONDS, True, 3600)  # Time alone will not make it warm.
    assert verify(Cassette(cassette), ws.places, ws.env, Machine(str(ws.home))).drift == []


def test_a_session_that_found_its_server_running_has_not_drifted(ws):
    ws.script()
    ws.seed({"a.txt": "ERROR old\n", "other.txt": "fine\n"})
    ws.run("check", "other.txt", "--session", "earlier")
    assert "new file" in ws.edit("b.txt", "ERROR new file\n")
    ws.check("a.txt")
    told = ws.edit("a.txt", "ERROR old\nERROR new\n")
    assert "old (already there)" in told and "new (already there)" not in told
    ws.run("export", cassette := ws.folder / "warm.jsonl")

    # The workspace has the last text of a.txt, so its first must come from the cassette.
    verified = ws.run("verify", cassette, "--workspace", ws.root)
    assert verified.stdout.endswith(": no drift\n"), verified.stdout + verified.stderr


@pytest.mark.parametrize("before", [{"lib.txt": "fine\n"}, {}])
def test_a_later_edit_that_the_workspace_has_does_not_reach_an_earlier_answer(ws, before):
    ws.script()
    ws.seed({"a.txt": "NEEDS a wheel\n", "b.txt": "fine\n", **before})
    assert "nothing has a wheel" in ws.check("a.txt")
    ws.check("b.txt")
    ws.edit("lib.txt", "HAS a wheel\n")
    ws.run("export", cassette := ws.folder / "later.jsonl")

    verified = ws.run("verify", cassette, "--workspace", ws.root)
    assert verified.stdout.endswith(": no drift\n"), verified.stdout + verified.stderr


def test_a_read_that_started_the_server_gives_its_baseline_again(ws):
    ws.script()
    ws.seed({"a.txt": "ERROR old\n", "other.txt": "fine\n"})
    ws.run("check", "other.txt", "--session", "earlier")
    ws.stop()
    ws.ask("read", "a.txt")
    ws.turn()
    ws.check("other.txt")
    assert "old (already there)" in ws.edit("a.txt", "ERROR old\nERROR new\n")
    ws.run("export", cassette := ws.folder / "read.jsonl")

    verified = ws.run("verify", cassette, "--workspace", ws.root)
    assert verified.stdout.endswith(": no drift\n"), verified.stdout + verified.stderr


def test_a_missing_server_is_not_taken_from_the_cassette_nor_recorded_over_it(ws):
    trap = ws.folder / "trap"
    text = re.sub(
        r'"/external/\d+/typescript-language-server"', f'"/bin/mkdir","{trap}"', CALC.read_text()
    )
    ws.write("calc.jsonl", text)
    verified = ws.run("verify", "calc.jsonl", "--workspace", CALC.parent / "workspace", "--update")
    assert verified.returncode == 1
    assert "typescript did not start" in verified.stdout
    assert ws.read("calc.jsonl") == text != CALC.read_text()
    assert not trap.exists()


def test_a_cassette_writes_only_inside_the_copy(ws, tmp_path):
    (outside := ws.folder / "outside").mkdir()
    (ws.root / "door").symlink_to(outside)
    os.mkfifo(ws.root / "pipe")
    scratch = Scratch(tmp_path, ws.places, ws.env)
    scratch.fill(RuleSettings())
    for path in ("../../home/lsp.json", "door/a", ".git/config", ".lsptape/lsp.json", "/../a"):
        with pytest.raises(LsptapeError, match="may not touch"):
            scratch.write(path, "text")
    scratch.write(f"{outside}/a", "text")
    assert list(outside.iterdir()) == []
