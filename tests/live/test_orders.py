"""Orders of events that a script or a busy agent brings about: stops, overlaps, first steps."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lsptape.recorder.client.connection import Connection
from tests.support.workspace import wait_until

LIBRARY = "def add(a: int):\n    return a\n"
BROKEN = LIBRARY.replace("int", "str")
PATIENT = {"edit_timeout_ms": 20_000, "turn_timeout_ms": 20_000}


@pytest.fixture
def shop(ws):
    """Nothing is in git's index, so an old text is known only if the daemon has read it."""
    ws.configure("rules.json", PATIENT)
    ws.seed({"sums.py": LIBRARY, "app.py": "from sums import add\n\nadd(1)\nprint(older)\n"})
    return ws


def is_the_new_error(text):
    return "## app.py\n  Error (3:5)" in text and "older" not in text and "already" not in text


def test_the_first_edit_breaks_an_importer_and_the_daemon_is_stopped_at_once(shop):
    assert shop.turn() == ""
    shop.edit("sums.py", BROKEN)
    shop.stop()
    assert is_the_new_error(shop.turn())


def test_a_reload_or_a_stop_within_an_edit_loses_no_importer(shop):
    shop.check("sums.py")
    shop.edit("sums.py", BROKEN)
    shop.ask("reload")
    assert is_the_new_error(shop.turn())

    shop.edit("sums.py", LIBRARY)
    assert shop.turn() == ""
    shop.write("sums.py", BROKEN)
    shop.stop()
    shop.ask("edited", "sums.py")
    assert is_the_new_error(shop.turn())


def test_a_session_that_was_not_loaded_hears_nothing_of_anothers_breakage(shop):
    for path in ("sums.py", "app.py"):
        shop.query("diagnostics", path, session="q")
    shop.stop()
    shop.git("add", ".")
    heard = shop.edit("sums.py", BROKEN + "print(missing)\n", session="p") + shop.turn(session="p")
    assert "missing" in heard
    assert "## app.py" in heard
    assert shop.turn(session="q") == ""
    assert shop.verdicts("sums.py", "q")[-1] == "out_of_scope"


def test_changes_around_a_stop_are_taken_in(ws):
    ws.script()
    ws.configure("rules.json", PATIENT)
    ws.edit("a.txt", "NEEDS salt\n", autodiag=False)
    wait_until(lambda: "pending" in ws.verdicts("a.txt"))
    ws.write("b.txt", "HAS salt\n")
    ws.stop()
    assert ws.turn() == ""
    ws.stop()
    ws.write("b.txt", "\n")
    assert "nothing has salt" in ws.query("diagnostics")


def test_one_broken_importer_among_three_hundred(shop):
    uses = {f"use{n:03}.py": "from sums import add\n\nprint(add)\n" for n in range(299)}
    shop.seed(uses | {"app.py": "", "use299.py": "from sums import add\n\nadd(1)\n"})
    shop.check("sums.py")
    shop.edit("sums.py", BROKEN)
    assert "## use299.py" in wait_until(shop.turn)


def test_a_call_that_another_overtakes_waits_on_for_its_answer(ws):
    def check():
        connection = Connection(ws.places, ws.env)
        try:
            return connection.ask("check", paths=[str(ws.root / "a.txt")])["text"]
        finally:
            connection.close()

    def pulls():
        return [each.method for each in ws.events("sent")].count("textDocument/diagnostic")

    ws.script()
    ws.seed({"a.txt": "!late\nERROR first\n", "b.txt": "fine\n"})
    ws.check("b.txt")
    with ThreadPoolExecutor(2) as pool:
        overtaken = pool.submit(check)
        wait_until(lambda: pulls() == 2)
        ws.write("a.txt", "!late\nERROR second\n")
        later = pool.submit(check)
        wait_until(lambda: pulls() == 3 and "stale" in ws.verdicts("a.txt"))
        ws.query("hover", "b.txt", 1, 1)
        assert overtaken.result() == later.result() == "## a.txt\n  Error (2:1) [scripted]: second"


def test_check_does_not_take_an_empty_first_wave_for_clean(ws):
    ws.script(args=["-S", str(Path(__file__).with_name("waving_server.py"))])
    ws.seed({"a.txt": "second wave"})
    assert ws.check("a.txt").endswith("second wave")


def test_a_workspace_made_anew_in_the_same_place(ws):
    ws.script()
    ws.seed({"a.txt": "NEEDS salt\n", "b.txt": "HAS salt\n"})
    assert ws.check("a.txt", "b.txt") == "a.txt: clean\nb.txt: clean"
    ws.root.rename(ws.folder / "before")
    shutil.copytree(ws.folder / "before", ws.root)
    ws.write("b.txt", "\n")
    assert "nothing has salt" in ws.check("a.txt")


def test_a_session_that_joins_during_a_held_change_gets_no_stale_push(ws):
    ws.script("plain")
    ws.configure("rules.json", {"edit_timeout_ms": 100, "turn_timeout_ms": 0})
    ws.seed({"a.txt": "ERROR at first\n", "b.txt": "fine\n"})
    ws.check("a.txt", "b.txt", session="p")
    ws.edit("a.txt", "!late\nERROR gone by now\n", session="p")
    heard = ws.edit("a.txt", "!hang\n", session="q")
    ws.query("hover", "b.txt", 1, 1, session="p")  # Releases the late push.
    assert "gone by now" not in heard + ws.turn(session="q")
    assert "stale" in ws.verdicts("a.txt", "q")


def test_an_edit_is_blamed_although_a_persons_change_was_waiting_to_be_followed_up(ws):
    ws.script()
    ws.configure("rules.json", {"edit_timeout_ms": 0, "turn_timeout_ms": 300})
    ws.seed({"a.txt": "NEEDS salt\n", "b.txt": "HAS salt\n", "slow.txt": "!late\n"})
    ws.query("diagnostics", "a.txt")
    ws.check("b.txt")
    ws.ask("read", "slow.txt")  # Its check holds background work up.
    ws.write("b.txt", "HAS salt\nsaved by a person\n")
    assert ws.turn() == ""
    ws.edit("b.txt", "no more\n")

    def heard():
        ws.query("hover", "b.txt", 1, 1)  # Releases the slow check.
        return ws.turn()

    assert wait_until(heard).endswith("nothing has salt")
    results = [each for each in ws.events("checked") if each.path == "a.txt"]
    assert {each.blame for each in results[1:]} == {""}


def test_what_follows_from_a_deleted_module_is_the_edits(ws):
    """Pyright takes no old text for a file that is gone, so the importer's last result decides."""
    ws.install("pyright-langserver")
    ws.configure("rules.json", PATIENT)
    app = "from sums import *\n\nadd(1)\n"
    ws.seed({"sums.py": LIBRARY, "app.py": app})
    ws.query("diagnostics", "app.py")
    ws.write("app.py", f"# Saved by a person.\n{app}")
    (ws.root / "sums.py").unlink()
    ws.ask("edited", "sums.py")
    heard = ws.turn()
    assert '"add" is not defined' in heard
    assert "already there" not in heard
