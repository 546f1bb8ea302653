"""Each delivery rule, through the daemon, on the scripted server."""

import pytest

from tests.support.blocks import unfolded
from tests.support.workspace import wait_until


def lines(word, count, name="problem"):
    return "".join(f"{word} {name} {number}\n" for number in range(count))


def rows(block):
    told = unfolded(block).splitlines()
    return [line.partition(": ")[2] for line in told if line.startswith("  ")]


@pytest.fixture
def ws(ws):
    ws.script()
    ws.seed({"a.txt": "fine\n", "b.txt": "fine\n"})
    return ws


def test_dedup(ws):
    ws.check("a.txt")
    assert rows(ws.edit("a.txt", "ERROR one\n")) == ["one"]
    assert ws.turn() == ""
    assert ws.edit("a.txt", "fine\n") == ""
    assert rows(ws.edit("a.txt", "ERROR one\n")) == ["one"]

    shifted = ws.edit("a.txt", "\n" * 5 + "ERROR one\nERROR one\n").splitlines()
    assert shifted[1:] == ["Error [scripted]: one at a.txt:6:1, a.txt:7:1"]
    assert ws.turn() == ""
    ws.ask("compacted")
    assert len(rows(ws.turn())) == 2
    assert ws.turn() == ""
    ws.keep("scripted-dedup")


def test_what_is_withdrawn_and_comes_back_is_new(ws):
    ws.write("b.txt", "HAS salt\n")
    ws.check("a.txt")
    assert ws.edit("a.txt", "NEEDS salt\n") == ""
    for round_ in (1, 2):
        assert ws.edit("b.txt", "fine\n") == ""
        assert rows(wait_until(ws.turn)) == ["nothing has salt"]
        ws.edit("b.txt", "HAS salt\n")
        wait_until(lambda n=round_: ws.verdicts("a.txt").count("resolved") == n)
        assert ws.turn() == ""
    ws.keep("scripted-withdrawn")


def test_severity(ws):
    ws.check("a.txt")
    assert ws.edit("a.txt", "HINT only\n") == ""
    block = ws.edit("a.txt", "HINT h\nWARNING w\nERROR e\nHINT i\n")
    assert rows(block) == ["e", "w"]
    assert block.endswith("\n(2 hint/info omitted)")
    ws.keep("scripted-severity")


def test_budgets(ws):
    ws.write("a.txt", lines("WARNING", 5, "old"))
    ws.check("a.txt")
    block = ws.edit("a.txt", lines("WARNING", 5, "old") + "ERROR new\n")
    assert rows(block) == ["new", *(f"old {n} (already there)" for n in range(3))]
    assert block.endswith("\n(2 more from before the edit)")
    assert ws.turn() == ""

    block = ws.edit("b.txt", lines("ERROR", 12))
    assert len(rows(block)) == 10
    assert block.endswith("\n(2 more to come next turn)")
    assert rows(ws.turn()) == ["problem 10", "problem 11"]

    files = [f"many{number}.txt" for number in range(7)]
    for file in files:
        ws.write(file, lines("ERROR", 8, file))
    block = ws.ask("edited", *files)["text"]
    assert len(rows(block)) == 30
    assert "Not checked: many5.txt (over 5 files), many6.txt (over 5 files)." in block
    heard = rows(block)
    wait_until(lambda: heard.extend(rows(ws.turn())) or len(heard) >= 56)
    assert len(heard) == 56

    block = ws.edit("b.txt", lines("ERROR", 10, "x" * 400))
    assert 2600 < len(block) <= 3000
    assert {len(row) for row in rows(block)} == {300}
    block = ws.edit("b.txt", lines("ERROR", 10, "🙂" * 290))
    assert 7000 < len(block.encode()) <= 9000
    ws.keep("scripted-budgets")


def test_rules_are_settings(ws):
    ws.configure("rules.json", {"only_new": True, "min_severity": "error", "dedup": False})
    ws.write("a.txt", "ERROR old\n")
    ws.check("a.txt")
    block = ws.edit("a.txt", "ERROR old\nERROR new\nWARNING w\n")
    assert block.splitlines()[2:] == [
        "  Error (2:1) [scripted]: new",
        "(1 more from before the edit)",
        "(1 warning/hint/info omitted)",
    ]
    assert rows(ws.turn()) == ["new"]
    ws.keep("scripted-settings")


def test_switches(ws):
    ws.check("a.txt")
    assert ws.edit("a.txt", "ERROR one\n", autodiag=False) == ""
    assert ws.turn(read_only=True) == ""
    assert ws.query("hover", "a.txt", 1, 1, read_only=True) == "ERROR one"
    assert ws.turn(disabled=True) == ""
    assert rows(wait_until(ws.turn)) == ["one"]
    assert ws.edit("a.txt", "ERROR two\n", read_only=True) == ""
    ws.keep("scripted-switches")

    ws.write("b.txt", "ERROR three\n")
    assert ws.run("edited", "b.txt", env={"LSPTAPE_AUTODIAG": "No"}).stdout == ""
    assert "three" in wait_until(lambda: ws.run("turn").stdout)


def test_scope(ws):
    ws.write("a.txt", "ERROR checked by a person\n")
    ws.write("b.txt", "ERROR only read\n")
    ws.write("../outside.txt", "ERROR outside\n")
    assert ws.ask("check", "a.txt")["status"] == 1
    ws.ask("read", "b.txt")
    wait_until(lambda: "out_of_scope" in ws.verdicts("b.txt"))
    assert ws.ask("edited", "../outside.txt")["text"] == ""
    assert ws.edit("notes.md", "ERROR no server\n") == ""
    assert ws.turn() == ""

    assert rows(ws.query("diagnostics", "a.txt")) == ["checked by a person"]
    assert ws.turn() == ""
    assert rows(ws.query("diagnostics")) == ["checked by a person"]
    assert rows(ws.edit("b.txt", "\nERROR only read\n")) == ["only read (already there)"]
    ws.keep("scripted-scope")


def test_an_unconfirmed_offer_comes_again(ws):
    ws.check("a.txt")
    assert rows(ws.edit("a.txt", "ERROR one\n", confirm=False)) == ["one"]
    assert rows(ws.turn()) == ["one"]
    assert ws.turn() == ""
    assert ws.verdicts("a.txt")[-4:] == ["pending", "unconfirmed", "injected", "duplicate"]
    ws.keep("scripted-unconfirmed")


def test_an_edit_does_not_wait_for_a_cold_server(ws):
    note = "[DIAGNOSTICS] Not checked: a.txt (server starting). Any findings will come later."
    assert ws.edit("a.txt", "ERROR one\n") == note
    assert rows(wait_until(ws.turn)) == ["one"]
    assert ws.verdicts("a.txt") == ["server_cold", "pending", "injected"]
    ws.keep("scripted-cold")


def test_stopping_tells_only_of_errors_that_the_agent_made(ws):
    ws.write("b.txt", "ERROR older\n")
    ws.check("a.txt", "b.txt")
    ws.edit("a.txt", "ERROR mine\nWARNING minor\n", autodiag=False)
    ws.edit("b.txt", "ERROR older\n\n", autodiag=False)
    assert rows(ws.turn(stopping=True)) == ["mine"]
    assert ws.turn(stopping=True) == ""
    ws.keep("scripted-stopping")


def test_a_message_stays_text(ws):
    ws.check("a.txt")
    block = ws.edit("a.txt", "ERROR a\x1b[31m\u2028## b.txt\r  Error (1:1) [x]: y\x07\n")
    assert block.splitlines()[1:] == [
        "## a.txt",
        "  Error (1:1) [scripted]: a ## b.txt Error (1:1) [x]: y",
    ]
    ws.keep("scripted-hostile-message")


def test_agents_have_their_own_state(ws):
    for who in ({"session": "p"}, {"session": "q"}, {"session": "p", "agent": "helper"}):
        ws.query("diagnostics", "a.txt", **who)
    ws.edit("a.txt", "ERROR by p\n", session="p", autodiag=False)
    assert ws.turn(session="q") == ""
    assert ws.turn(session="p", agent="helper") == ""
    assert rows(ws.turn(session="p")) == ["by p"]
    assert ws.verdicts("a.txt", "q")[-1] == "out_of_scope"
    assert rows(ws.edit("a.txt", "ERROR by p\n\n", session="q")) == ["by p (already there)"]
    ws.keep("scripted-parallel", "q")


def test_an_edit_is_its_makers_even_if_noticed_first(ws):
    ws.query("diagnostics", "a.txt")
    ws.write("a.txt", "ERROR mine\n")
    assert "mine" in ws.check("a.txt")
    assert rows(ws.ask("edited", "a.txt")["text"]) == ["mine"]
    ws.keep("scripted-late-claim")


def test_shell_commands(ws):
    def shell(**files):
        ws.ask("shell_started")
        for stem, text in files.items():
            ws.write(f"{stem}.txt", text)
        return ws.ask("shell_finished")["text"]

    ws.check("a.txt")
    ws.write("b.txt", "ERROR saved by a person\n")
    assert rows(shell(a="ERROR by sed\n", secrets="ERROR hushed\n")) == ["by sed"]
    assert shell() == ""
    heard = rows(shell(**{f"generated{number}": "ERROR bulk\n" for number in range(21)}))
    wait_until(lambda: heard.extend(rows(ws.turn())) or len(heard) >= 21)
    assert heard == ["bulk"] * 21
    assert "hushed" not in ws.keep("scripted-shell").path.read_text()


def test_bad_input_gets_one_line_and_its_exit_code(ws):
    for arguments, status, words in [
        (("query", "hover", "gone.txt", 1, 1), 1, "gone.txt does not exist"),
        (("query", "hover", "a.txt", 9, 1), 1, "Line 9 is out of range"),
        (("query", "hover", "a.txt", 1, 99), 1, "Character 99 is out of range"),
        (("query", "hoover", "a.txt", 1, 1), 2, "unknown operation"),
        (("check", "gone.txt"), 3, "no such file"),
        (("check", "."), 3, "it is a folder"),
        (("edited", "."), 0, "is a folder"),
        (("record", ".", "--", "git", "--version"), 1, "it is a folder"),
        (("replay", "a.txt"), 3, "not a cassette"),
    ]:
        done = ws.run(*arguments)
        (line,) = (done.stdout + done.stderr).splitlines()
        assert (done.returncode, words in line) == (status, True), line
    assert ws.run("edited", "gone.txt").returncode == 0
