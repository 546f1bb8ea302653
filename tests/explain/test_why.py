import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from lsptape.replay.cassette.format import Cassette
from lsptape.replay.explain.why import why
from lsptape.replay.model.index import InMemory
from tests.explain.asking import lsptape, verdict_cassette
from tests.support.programs import LSPTAPE
from tests.support.workspace import SCRIPTED_SERVER, wait_until


def verdicts(output):
    return [decision["verdict"] for decision in json.loads(output)]


def test_a_diagnostic_is_found_by_line_code_or_words_at_any_moment(ws, here):
    ws.script()
    ws.seed({"src/a.txt": "fine\n"})
    ws.check("src/a.txt")
    ws.edit("src/a.txt", "fine\nERROR the Total is wrong\n", autodiag=False)
    assert "Total" in ws.turn()
    ws.edit("src/a.txt", "one\ntwo\nfine\nERROR the Total is wrong\nHINT \x1b[31mred\n")
    ws.turn()
    ws.edit("src/a.txt", "one\ntwo\nfine\n")
    life = ["pending", "injected", "invalidated", "pending", "injected", "duplicate"]
    life += ["invalidated", "resolved"]

    for question in (["src/a.txt:2"], ["src/a.txt:4:1"], ["--message", "total IS"]):
        assert verdicts(lsptape("why", *question, "--json")) == life
    assert verdicts(lsptape("why", "src/a.txt:2", "--turn", 1, "--json")) == life[:2]
    assert verdicts(lsptape("why", "src/a.txt:4", "--turn", -1, "--json")) == life[:6]
    assert verdicts(lsptape("why", "src/a.txt:1", "--json")) == ["clean"]
    assert verdicts(lsptape("why", "src/a.txt", "--code", 2322, "--json")) == ["clean"]

    first = json.loads(lsptape("why", "src/a.txt", "--json"))[0]
    assert {"path": "src/a.txt", "line": 2, "character": 1}.items() <= first.items()
    assert verdicts(lsptape("why", "src/a.txt", "--at", first["seq"], "--json")) == ["pending"]
    before_the_result = lsptape("why", "src/a.txt", "--at", min(first["events"]), "--json")
    assert verdicts(before_the_result) == ["never_seen"]

    os.chdir("src")
    text = lsptape("why", "a.txt")
    assert text.startswith(
        "The agent was told of the error at src/a.txt:4 at a turn, then again with the edit, "
        "and it is gone now.\n"
    )
    assert "Hint [scripted]: red" in text and "\x1b" not in text
    assert "  duplicate " not in text and "  duplicate " in lsptape("why", "a.txt", "--all")

    ws.write("src/a.txt", "ERROR that nobody reported\n")
    assert "has changed on disk since" in lsptape("why", "a.txt")
    ws.query("diagnostics", "src/a.txt", disabled=True, session="later")
    assert verdicts(lsptape("why", "a.txt", "--json")) == ["disabled"]
    assert "ask them with --session: default." in lsptape("why", "a.txt")


def test_a_long_life_is_told_by_its_first_delivery_and_then_its_repeats(ws, here):
    ws.script()
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR wrong\n", autodiag=False)
    ws.turn()
    for number in range(3):
        ws.edit("a.txt", f"ERROR wrong\n{number}\n")
    decisions = json.loads(lsptape("why", "a.txt:1", "--json"))
    first, *repeats = (f"#{each['seq']}" for each in decisions if each["verdict"] == "injected")

    answer, *chain = lsptape("why", "a.txt:1").splitlines()

    assert answer == "The agent was told of the error at a.txt:1 at a turn, then 3 more times."
    assert next(row for row in chain if "it was delivered" in row).split()[0] == first
    assert f"  Told again at {', '.join(repeats)}." in chain


def test_a_failure_is_the_answer_only_until_a_result_comes(ws, here):
    ws.script()
    ws.seed({"a.txt": "fine\n"})
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR wrong\n")
    ws.edit("a.txt", "ERROR wrong\n!refuse\n")
    assert verdicts(lsptape("why", "a.txt:1", "--json"))[-2:] == ["invalidated", "server_failed"]
    assert verdicts(lsptape("why", "a.txt:2", "--json")) == ["server_failed"]

    ws.edit("a.txt", "".join(f"ERROR number {n}\n" for n in range(40)), agent="helper")
    assert "server_failed" not in verdicts(lsptape("why", "a.txt", "--json"))
    told = "Sub-agent helper was told of 10 of the 40 diagnostics in a.txt matching 'number'; "
    # They are pending again once the main agent's sweep, in the background, has asked anew.
    assert lsptape("why", "a.txt", "--agent", "helper", "-m", "number").startswith(
        tuple(f"{told}not of the rest: 30 {each}.\n" for each in ("over_budget", "pending"))
    )


def test_what_is_on_the_line_now_comes_before_what_once_was(ws, here):
    ws.script()
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    ws.edit("a.txt", "ERROR moves down\n")
    ws.edit("a.txt", "HINT takes its place\nERROR moves down\n")

    text = lsptape("why", "a.txt:1")

    assert text.startswith("The agent was not told of the hint at a.txt:1")
    assert "a.txt:2:1  injected" in text


def test_the_chain_says_why_a_diagnostic_missed_its_edit(ws, here):
    ws.script()
    assert "Not checked: a.txt (server starting)" in ws.edit("a.txt", "ERROR wrong\n")
    wait_until(ws.turn)

    answer, _, _, *chain = lsptape("why", "a.txt:1").splitlines()

    assert answer == "The agent was told of the error at a.txt:1 at a turn."
    labels = [step.split()[2] for step in chain if step.startswith("  #")]
    labels.remove("turn")  # It may begin before the result comes, or after.
    assert list(dict.fromkeys(labels)) == [  # The sweep asks again, to learn that it is new.
        *("edit", "server_cold", "sent", "received", "proof", "pending"),
        *("offered", "confirmed", "injected"),
    ]


def test_a_proxied_editor_is_explained_as_an_agent_would_be(ws, here):
    document = {"uri": (ws.root / "a.txt").as_uri(), "version": 1, "text": "ERROR wrong\n"}
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0"} | message) for message in messages]
    frames = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    ws.run("proxy", "--", sys.executable, SCRIPTED_SERVER, "version", input=frames)

    told = json.loads(lsptape("why", "a.txt:1", "--json"))
    assert [each["verdict"] for each in told] == ["pending", "injected"]
    assert "a.txt:1 injected" in lsptape("log", told[-1]["seq"])
    assert "Errors left behind: 0 (besides 1 that did not" in lsptape("stats")
    lsptape("report", "-o", "report.html")
    assert "<b>1</b> delivered" in ws.read("report.html")


def test_without_a_log_nothing_is_recorded_and_nothing_is_made(ws, here):
    assert verdicts(lsptape("why", "a.txt:3", "--json")) == ["not_recorded"]
    assert lsptape("sessions").startswith("No session has been recorded")
    assert set(os.listdir(ws.places.home)) <= {"rules.json"}


def test_a_hole_in_the_numbering_matters_unless_a_decision_follows_it():
    entries = list(Cassette(verdict_cassette("duplicate")))
    injected = next(e.seq for e in entries if getattr(e.event, "verdict", "") == "injected")

    early = why([e for e in entries if e.seq != 2], "duplicate.txt")
    late = why([*entries[:injected], entries[-1]], "duplicate.txt")

    assert [each.verdict for each in early] == ["pending", "injected", "duplicate"]
    assert [each.verdict for each in late] == ["pending", "injected", "not_recorded"]


def test_an_indexed_tape_is_never_read_whole():
    class Counted(InMemory):
        read = 0

        def select(self, wanted):
            for entry in super().select(wanted):
                self.read += 1
                yield entry

    tape = Counted(Cassette(verdict_cassette("injected")))
    assert why(tape, "injected.txt", 1)[-1].verdict == "injected"
    assert tape.read < len(tape.entries) / 2


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["why"], "say what to explain"),
        (["why", "a.txt:0"], "a line from 1 up"),
        (["why", "a.txt:nine"], "a line from 1 up"),
        (["why", "."], "names no file"),
        (["why", "a.txt", "--turn", 9], "there is no turn 9: the session has 1 turn"),
        (["why", "a.txt", "--at", 9999], "there is no event #9999"),
        (["state", "--at", 1, "--turn", 1], "not both"),
        (["log", 9999], "no event #9999"),
        (["log", "--kind", "recieved"], "try received"),
        (["log", "--from", 5, "--to", 2], "comes after"),
        (["log", "--follow"], "waits for a live session"),
        (["report", "-o", "a.txt"], "is left alone"),
    ],
)
def test_a_bad_question_gets_one_line(ws, here, arguments, complaint):
    ws.write("a.txt", "mine\n")
    with pytest.raises(Exception, match=complaint) as refusal:
        lsptape(*arguments, "--cassette", verdict_cassette("duplicate"))
    assert refusal.value.exit_code == 2


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_wrapped_lines(ws, env, coloured):
    ours, theirs = pty.openpty()
    command = [LSPTAPE, "why", "over_budget.txt", "--cassette", verdict_cassette("over_budget")]
    with subprocess.Popen(command, stdout=theirs, env=ws.env | {"COLUMNS": "80"} | env):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # How Linux ends it.
            while chunk := terminal.read(4096):
                shown += chunk

    assert (b"\x1b[" in shown) is coloured
    assert "───" in shown.decode()
    assert b"over_budget." in shown.splitlines()[1]
