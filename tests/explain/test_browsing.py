import json
import subprocess

import pytest

from lsptape.replay.cassette.format import Cassette
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.explain.event_list import Filter, candidates, rows
from lsptape.replay.model.index import InMemory
from tests.cassette.shelf import EVERY
from tests.explain.asking import lsptape, verdict_cassette
from tests.support.programs import LSPTAPE


def log(*arguments):
    return list(map(json.loads, lsptape("log", "--json", *arguments).splitlines()))


def test_sessions_and_their_events_can_be_listed_filtered_and_opened(ws, here):
    ws.script()
    ws.seed({"a.txt": "", "b.txt": ""})
    ws.check("a.txt", "b.txt", session="first")
    ws.ask("end", session="first")
    ws.edit("a.txt", "ERROR in a\n")
    ws.edit("b.txt", "ERROR in b\n")

    rows = [row.split() for row in lsptape("sessions").splitlines()[1:]]
    assert [(row[0], row[-1]) for row in rows] == [("default", "open"), ("first", "ended")]
    ws.ask("end")  # Or checks in the background would go on adding events.
    everything = log()
    assert [each["seq"] for each in everything] == list(range(1, len(everything) + 1))
    assert log("--from", 3, "--to", 5) == everything[2:5]
    assert log("--tail", 4) == everything[-4:]
    assert [each["paths"] for each in log("--kind", "edit,turn")] == [["a.txt"], ["b.txt"]]
    assert log("--server", "scripted") == [each for each in everything if "server" in each]
    assert log("--server", "gopls") == []
    about_b = log("--file", "b.txt")
    assert {"edit", "seen", "sent", "received", "decided"} <= {each["kind"] for each in about_b}
    assert "a.txt" not in json.dumps(about_b)
    edit = log("--kind", "edit", "--tail", 1)[0]

    request, reply, *_ = log("--file", "b.txt", "--method", "DIAGNOSTIC", "--from", edit["seq"])
    assert reply["reply_to"] == request["seq"]
    assert reply["ms"] == round((reply["at"] - request["at"]) * 1000, 1)
    assert log("--kind", "received", "--from", reply["seq"])[0] == reply
    assert log(request["seq"]) == log(reply["seq"]) == [request, reply]
    in_full = lsptape("log", reply["seq"])
    assert f"(1 diagnostic), reply to #{request['seq']} in " in in_full
    assert '"message": "in b"' in in_full

    ws.stop()
    tapes = list(map(json.loads, lsptape("sessions", "--all", "--json").splitlines()))
    server = next(each["name"] for each in tapes if each["role"] == "server")
    assert log("--session", server, "--method", "shutdown")


@pytest.mark.parametrize("mode", ["pull", "version"])
def test_a_check_is_listed_with_its_counts_under_any_filter(ws, here, mode):
    ws.script(mode)
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR one\nERROR two\nHINT three\n")
    ws.ask("end")
    clean, *_, result = (each for each in log() if each["kind"] == "checked")

    assert result["counts"] == {"error": 2, "warning": 0, "info": 0, "hint": 1}
    for narrowed in (["--kind", "checked"], ["--file", "a.txt", "--kind", "checked", "--tail", 1]):
        assert log(*narrowed)[-1] == result
    assert "scripted found 2 errors, 1 hint in a.txt;" in lsptape("log", result["seq"])
    assert "scripted found no problem in a.txt;" in lsptape("log", clean["seq"])


def test_follow_waits_for_a_session_and_ends_with_it(ws):
    ws.script()
    command = [LSPTAPE, "log", "--follow", "--json", "--kind", "turn,ended"]
    with subprocess.Popen(command, cwd=ws.root, env=ws.env, stdout=subprocess.PIPE) as follower:
        try:
            for call in (1, 2):
                ws.turn()
                assert json.loads(follower.stdout.readline())["call"] == call
            ws.ask("end")
            assert [json.loads(line)["kind"] for line in follower.stdout] == ["ended"]
            assert follower.wait() == 0
        finally:
            follower.kill()


def test_the_state_at_any_event():
    cassette = "--cassette", verdict_cassette("over_budget")
    number = {each["kind"]: each["seq"] for each in log(*cassette)}

    def counts(at):
        state = json.loads(lsptape("state", "--at", at, "--json", *cassette))
        checked = [each["checked"] for each in state["open"]]
        return len(state["delivered"]), len(state["pending"]), checked

    assert counts(number["started"]) == (0, 0, [])
    assert counts(number["checked"] - 1) == (0, 0, [False])
    assert counts(number["offered"]) == (0, 11, [True])
    assert counts(number["confirmed"]) == (10, 1, [True])
    assert "10 delivered, 1 pending, 0 withheld, 1 open." in lsptape("state", *cassette)


def test_a_files_events_are_all_that_name_it():
    tape = InMemory(Cassette(EVERY["scripted-owner-refused-agent"]))
    wanted = Filter(path="a.txt")
    found = [row.entry for row in rows(candidates(tape, wanted), wanted)]
    assert found == [entry for entry in tape.entries if wanted.passes(entry.event)]
    assert {"announced", "touched"} <= {entry.event.kind for entry in found}


def test_a_cassette_with_no_events_is_refused(tmp_path):
    (tmp_path / "bare.jsonl").write_text('{"lsptape":1}\n{"kind":"end"}\n')
    with pytest.raises(UnreadableTape, match="no events"):
        lsptape("log", "--cassette", tmp_path / "bare.jsonl")
