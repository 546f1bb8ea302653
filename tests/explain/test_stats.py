"""`lsptape stats`, on sessions of the scripted server."""

import json
import shutil
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from lsptape.recorder.cli import stats as command
from lsptape.recorder.proxy.tap import CLIENT_LEFT, EXITED, SERVER_LEFT
from lsptape.recorder.store.importing import store_tape
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.proxy_events import with_outputs
from lsptape.replay.explain.stats.tally import Tally
from lsptape.replay.explain.stats.totals import spread, summarise, total
from lsptape.replay.model.diagnostic import Diagnostic, Verdict
from lsptape.replay.model.events import Checked, Configured, Decided, Edit, Entry, Offered, Query
from lsptape.replay.model.settings import RuleSettings
from tests.cassette.shelf import Traffic
from tests.explain.asking import lsptape, verdict_cassette
from tests.store.support import sql
from tests.support.workspace import CASSETTES, wait_until
from tests.upgrade.release import Agent, released

DAY = 86400


def stats(*arguments):
    return json.loads(lsptape("stats", "--json", *arguments))


def left(session):
    return [(e["path"], e["line"], e["message"], e["certain"]) for e in session["errors_left"]]


def settle(ws, **session):
    ws.query("diagnostics", **session)
    ws.ask("end", **session)


def test_it_tells_what_each_session_left_fixed_withheld_and_spent(ws, here):
    ws.script()
    ws.seed({"a.txt": "HAS salt\n", "b.txt": "NEEDS salt\nERROR old\n", "c.txt": "ERROR older\n"})
    ws.check("a.txt")
    # Neither of the other files has a result before the edit that touches it.
    heard = [ws.edit("c.txt", "ERROR older\nERROR quick\nERROR slow\nHINT unused\n"), ws.turn()]
    heard += [ws.edit("c.txt", "ERROR older\nERROR slow\nHINT unused\n"), ws.turn(), ws.turn()]
    heard += [ws.edit("c.txt", "ERROR older\n"), ws.edit("a.txt", "no more\n")]
    ws.edit("notes.xyz", "words\n")
    answer = ws.query("diagnostics")
    ws.ask("end")
    ws.check("a.txt", session="tidy")
    ws.ask("end", session="tidy")

    found = stats()

    tidy, session = found["sessions"]
    assert (tidy["name"], tidy["errors_left"], tidy["characters"]) == ("tidy", [], {})
    assert left(session) == [("b.txt", 1, "nothing has salt", True)]
    assert (session["edits"], session["older_errors"]) == (5, 2)
    assert session["steps_to_fix"] == {"1": 1, "3": 1}
    assert found["steps_to_fix"] == {"count": 2, "median": 2, "p95": 2.9, "max": 3}
    withheld = {
        rule["verdict"]: (rule["diagnostics"], rule["errors"]) for rule in found["withheld"]
    }
    assert withheld == {"duplicate": (3, 3), "below_severity": (1, 0), "out_of_scope": (1, 1)}
    assert [(c["verdict"], c["paths"]) for c in found["unchecked"]] == [
        ("no_server", ["notes.xyz"])
    ]
    assert found["characters"].pop("query") == len(answer)
    assert sum(found["characters"].values()) == len("".join(heard))
    (server,) = found["servers"]
    assert (server["start_ms"]["count"], server["edit_ms"]["count"]) == (1, 4)

    text = " ".join(lsptape("stats").split())
    assert "Errors left behind: 1 (besides 2 " in text
    assert "default b.txt:1:1 yes [scripted]: nothing has salt Errors fixed: 2" in text
    assert "no_server notes.xyz No language server covers .xyz files." in text


def test_a_crash_counts_once_and_its_file_stays_unchecked_until_a_result_comes(ws, here):
    ws.script(maxRestarts=0)
    ws.seed({"a.txt": "ok\n", "b.txt": "ok\n"})
    ws.check("b.txt", session="bystander")
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR mine\n")
    ws.edit("a.txt", "ERROR mine\n!crash\n")
    wait_until(lambda: ws.events("server_exited", "bystander"))
    ws.stop()

    found = stats()
    (server,) = found["servers"]
    assert server["crashes"] == {"scripted exited with status 7: scripted crash": 1}
    assert server["unknown"]["server_failed"] >= 1
    assert (
        "a.txt" in next(c for c in found["unchecked"] if c["verdict"] == "server_failed")["paths"]
    )
    assert "mine (not checked since)" in lsptape("stats")

    ws.edit("a.txt", "ok\n")
    settle(ws)
    assert stats()["sessions"][0]["unchecked"] == []


@pytest.mark.parametrize(
    ("status", "left", "crashes"),
    [
        (0, SERVER_LEFT, {}),
        (-15, CLIENT_LEFT, {}),
        (7, SERVER_LEFT, {"server exited with status 7": 1}),
    ],
)
def test_a_proxied_server_has_crashed_only_if_it_failed_unasked(status, left, crashes):
    traffic = Traffic()
    traffic.carry(left, b"")
    traffic.carry(EXITED, b"%d" % status)
    (server,) = total([summarise("proxy", Tally(with_outputs(traffic.tape)))]).servers
    assert server.crashes == crashes


def test_a_folder_of_cassettes_is_summed_up_and_a_bad_one_is_named(ws, here):
    for verdict in ("unconfirmed", "stale", "disabled", "invalidated"):
        (ws.root / "team").mkdir(exist_ok=True)
        shutil.copy(verdict_cassette(verdict), ws.root / "team" / f"{verdict}.jsonl")
    ws.write("team/torn.jsonl", '{"lsptape":2}\n')

    result = ws.run("stats", "team", "--json")

    assert result.returncode == 3 and "team/torn.jsonl: it is cut short" in result.stderr
    by_name = {Path(each["name"]).stem: each for each in json.loads(result.stdout)["sessions"]}
    assert by_name["unconfirmed"]["characters"].keys() == {"query"}
    assert [error["told"] for error in by_name["unconfirmed"]["errors_left"]] == [False]
    assert [rule["verdict"] for rule in by_name["stale"]["withheld"]] == ["stale"]
    assert [file["verdict"] for file in by_name["disabled"]["unchecked"]] == ["disabled"]
    assert "invalidated.txt" in [file["path"] for file in by_name["invalidated"]["unchecked"]]


def test_since_counts_only_what_happened_within_it(ws, here):
    shop = list(Cassette(CASSETTES / "shop" / "session.jsonl"))
    last_edit = [entry.seq for entry in shop if entry.event.kind == "edit"][-1]
    now, log = time.time(), Path(ws.places.log)
    store_tape(log, [replace(e, at=now - 30 * DAY) for e in shop], "past")
    store_tape(log, [replace(e, at=now - 9 * DAY * (e.seq < last_edit)) for e in shop], "long")

    assert [(s["name"], s["edits"]) for s in stats()["sessions"]] == [("long", 8), ("past", 8)]
    week = stats("--since", "7d")
    assert [(s["name"], s["edits"]) for s in week["sessions"]] == [("long", 1)]
    assert week["steps_to_fix"]["count"] == 1
    assert "is not a number with a unit" in ws.run_here("stats", "--since", "7").stderr


def test_the_figures_are_the_same_however_they_are_reached(ws, here, monkeypatch):
    log, files = Path(ws.places.log), [CASSETTES / n / "session.jsonl" for n in ("shop", "calc")]
    for file in files:
        store_tape(log, Cassette(file), str(file))
    expected = stats(*files)
    assert expected["sessions"] and stats() == expected

    monkeypatch.setattr(command, "MIN_SHARED_EVENTS", 0)
    assert stats() == expected
    sql(log, "UPDATE events SET body = x'00' WHERE kind = 'decided'")
    assert "cannot read event" in ws.run("stats").stderr


def test_without_recorded_owners_the_order_of_events_decides(ws, here):
    ws.script()
    ws.seed({"a.txt": "ERROR old\n", "b.txt": "ERROR unseen\n"})
    agent = Agent(ws, "s", released())
    agent.run("check", "a.txt")
    agent.edit("a.txt", "ERROR old\nERROR new\n")
    agent.run("edited", "b.txt")
    agent.run("stop")
    assert not any(e.own or e.older for e in ws.events("decided"))

    (session,) = stats()["sessions"]

    assert left(session) == [("a.txt", 2, "new", True), ("b.txt", 1, "unseen", False)]
    assert "Errors left behind: 1 to 2 (besides 1 " in lsptape("stats")


def test_with_no_log_it_says_so(ws, here):
    assert lsptape("stats") == "No session has been recorded here.\n"
    assert stats()["sessions"] == []


@pytest.mark.parametrize(("values", "median"), [([442, 308], 375), ([5], 5), ([9, 1, 2], 2)])
def test_the_median_of_an_even_number_lies_between_the_middle_two(values, median):
    assert spread(values).median == median


def test_a_decision_that_cites_an_unknown_id_changes_no_figure(tmp_path):
    text, file = (CASSETTES / "host-codex/session.jsonl").read_text(), tmp_path / "s.jsonl"
    file.write_text(text)
    sound = stats(file)
    file.write_text(text.replace('"own":[', '"own":[777,'))
    assert file.read_text() != text and stats(file) == sound


def test_an_unreadable_cassette_is_not_taken_for_an_empty_log(ws):
    refused = ws.run_here("stats", "absent.jsonl")
    assert (refused.returncode, refused.stdout) == (3, "") and "absent.jsonl" in refused.stderr


def test_deleting_a_file_fixes_its_error_in_one_step(ws, here):
    ws.script()
    ws.seed({"a.txt": "fine\n"})
    ws.check("a.txt")
    assert "wrong" in ws.edit("a.txt", "ERROR wrong\n")
    (ws.root / "a.txt").unlink()
    ws.ask("edit", "a.txt")
    ws.ask("end")
    assert stats()["sessions"][0]["steps_to_fix"] == {"1": 1}


def test_a_linter_gets_no_tool_call_and_hides_no_change_from_the_type_checkers_errors():
    def result(server):
        return Checked(server, "a.py", "pull")

    error = Diagnostic(1, 1, 1, 2, 1, "ty", "", "wrong", 1)
    events = [
        Configured(RuleSettings(), linters=["ruff"]),
        *(result("python"), Edit(["a.py"], call=1), result("ruff"), result("python")),
        *(Decided("a.py", Verdict.PENDING, "", [], [error]), result("ruff")),
        *(Query("hover", "a.py", call=2), Offered(2, "query", "int")),
    ]
    tally = Tally(Entry(seq, seq, event) for seq, event in enumerate(events, 1))

    (life,) = tally.lifetimes.by_id.values()
    assert (life.origin, life.came.after, life.came.until) == ("own", 2, 5)
    queries = {name: each.queries for name, each in tally.checks.servers.items()}
    assert queries == {"python": [1], "ruff": []}
