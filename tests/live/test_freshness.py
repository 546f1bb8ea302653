"""Never stale, never falsely clean: races that the scripted server stages on demand."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.workspace import SCRIPTED_SERVER, wait_until


def start(ws, mode, **rules):
    ws.script(mode)
    ws.configure("rules.json", {"edit_timeout_ms": 300, "turn_timeout_ms": 50} | rules)
    ws.seed({"a.txt": "fine\n"})
    assert ws.check("a.txt") == "a.txt: clean"


def test_refused_unanswered_and_empty_are_three_outcomes(ws):
    start(ws, "pull")
    wait_until(lambda: "a.txt (server failed)" in ws.edit("a.txt", "!refuse\n"))
    answer = ws.ask("check", "a.txt")
    assert (answer["status"], "scripted refusal" in answer["text"]) == (3, True)
    assert "a.txt (timed out)" in ws.edit("a.txt", "!hang\n")
    assert ws.verdicts("a.txt")[-1] == "timed_out"
    ws.edit("a.txt", "fine again\n")
    assert ws.check("a.txt") == "a.txt: clean"
    assert ws.verdicts("a.txt").count("clean") == 2
    ws.keep("scripted-three-outcomes")


def test_a_failed_check_erases_nothing_known(ws):
    start(ws, "pull")
    ws.write("a.txt", "ERROR old\n")
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR old\n!refuse\n")
    assert "resolved" not in ws.verdicts("a.txt")
    heard = ws.edit("a.txt", "\nERROR old\n")
    assert "old (already there)" in heard + (heard if "##" in heard else wait_until(ws.turn))


@pytest.mark.parametrize("mode", ["version", "plain"])
def test_an_error_that_follows_an_empty_push_arrives(ws, mode):
    start(ws, mode)
    assert "second wave" not in ws.edit("a.txt", "!waves\nERROR second wave\n")
    ws.query("hover", "a.txt", 1, 1)
    assert wait_until(ws.turn).endswith("second wave")
    ws.keep(f"scripted-waves-{mode}")


@pytest.mark.parametrize("mode", ["pull", "version"])
def test_an_old_error_that_arrives_last_is_stale(ws, mode):
    start(ws, mode)
    heard = ws.edit("a.txt", "!late\nERROR gone by now\n") + ws.edit("a.txt", "fixed\n")
    wait_until(lambda: "stale" in ws.verdicts("a.txt"))
    assert "gone by now" not in heard + ws.turn()
    assert ws.check("a.txt") == "a.txt: clean"
    ws.keep(f"scripted-stale-{mode}")


def test_without_versions_one_change_is_in_flight(ws):
    start(ws, "plain")
    ws.write("b.txt", "fine\n")
    ws.check("b.txt")
    heard = ws.edit("a.txt", "!late\nERROR gone by now\n") + ws.edit("a.txt", "fixed\n")
    assert [each.method for each in ws.events("sent")].count("textDocument/didChange") == 1
    ws.query("hover", "b.txt", 1, 1)  # Releases the late push.
    assert ws.check("a.txt") == "a.txt: clean"
    assert "gone by now" not in heard + ws.turn()
    assert "stale" in ws.verdicts("a.txt")
    assert {each.proof for each in ws.events("checked")} == {"sole_change"}
    ws.keep("scripted-stale-plain")


def test_a_push_that_outlasts_the_hold_is_not_taken_for_the_next_changes(ws):
    """The last word gives the scripted server the quirks of the built-in one."""
    ws.env["LSPTAPE_YAML_CMD"] = f"{sys.executable} {SCRIPTED_SERVER} plain yaml-language-server"
    ws.edit("a.yaml", "!late\nERROR gone by now\n")
    wait_until(lambda: "textDocument/didOpen" in [each.method for each in ws.events("sent")])
    ws.write("a.yaml", "!late\nfixed\n")
    assert ws.check("a.yaml") == "a.yaml: clean"


def test_a_pending_error_that_another_file_mends_is_not_delivered(ws):
    start(ws, "pull", turn_timeout_ms=0)
    ws.edit("a.txt", "NEEDS salt\n", autodiag=False)
    wait_until(lambda: "pending" in ws.verdicts("a.txt"))
    ws.write("b.txt", "HAS salt\n")
    assert ws.turn() == ""
    wait_until(lambda: "resolved" in ws.verdicts("a.txt"))
    assert ws.turn() == ""
    ws.keep("scripted-stale-dependency")


def test_what_a_crash_lost_is_delivered_later(ws):
    start(ws, "pull", edit_timeout_ms=20_000)
    assert "a.txt (server failed)" in ws.edit("a.txt", "!crash\n")
    heard = ws.edit("a.txt", "ERROR after the restart\n")
    assert "after the restart" in (heard if "##" in heard else wait_until(ws.turn))
    ws.keep("scripted-crash")


def test_one_new_error_among_thousands_of_old_warnings(ws):
    start(ws, "pull", edit_timeout_ms=20_000)
    old = f"WARNING {'x' * 100_000}\n" + "".join(f"WARNING old {n}\n" for n in range(5000))
    ws.write("a.txt", old)
    ws.check("a.txt")
    block = ws.edit("a.txt", f"\n{old}ERROR new\n")
    assert block.splitlines()[2] == "  Error (5003:1) [scripted]: new"
    assert block.endswith("(4998 more from before the edit)")
    assert len(block) <= 3000
    assert ws.turn() == ""


def test_the_log_grows_by_what_changed(ws):
    def size():
        ws.stop()
        with open(ws.places.log, "rb") as log:
            return len(log.read())

    start(ws, "version", edit_timeout_ms=20_000)
    old = "".join(f"WARNING old {number}\n" for number in range(10_000))
    ws.write("a.txt", old)
    ws.check("a.txt")
    ws.edit("a.txt", old + "first\n")
    before = size()
    ws.check("a.txt")
    for number in range(5):
        assert f"new {number}" in ws.edit("a.txt", f"{old}ERROR new {number}\n")
    one_push = 10_000 * 100
    assert size() - before < one_push


def test_eight_first_runs_share_one_daemon(ws):
    ws.script()
    for number in range(8):
        ws.write(f"{number}.txt", f"ERROR number {number}\n")
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda n: ws.run("check", f"{n}.txt", "--session", n), range(8)))
    for number, done in enumerate(runs):
        assert f"number {number}" in done.stdout
        assert [each.paths for each in ws.events("check", str(number))] == [[f"{number}.txt"]]
    starts = [ws.events("server_started", str(number))[0] for number in range(8)]
    assert len(ws.ask("status")["data"]["servers"]) == 1
    assert {start.server for start in starts} == {"scripted"}
