"""`export --file`, `export --to`, and the export of a session that has a gap."""

import json
from contextlib import closing

import pytest
from msgspec.structs import replace

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference, rederive
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.model.events import Gap
from tests.cassette.shelf import CALC, EVERY, Traffic, problem
from tests.support.workspace import Workspace


@pytest.fixture(scope="module")
def ws(tmp_path_factory):
    """An edit of lib.txt breaks app.txt. Those of src/own.txt and apart.txt concern no other."""
    with closing(Workspace(tmp_path_factory.mktemp("cut"))) as ws:
        ws.script()
        ws.seed({"lib.txt": "HAS wheel\n", "app.txt": "NEEDS wheel\n"})
        ws.seed({"apart.txt": "fine\n", "src/own.txt": "fine\n", "spared.txt": "fine\n"})
        ws.check("lib.txt", "apart.txt", "src/own.txt")
        edits = {
            "src/own.txt": "ERROR own\n",
            "lib.txt": "HAS sail\n",
            "apart.txt": "ERROR aside\n",
        }
        for path, text in edits.items():
            ws.edit(path, text), ws.query("diagnostics"), ws.turn()
        ws.query("hover", "apart.txt", 1, 1)
        ws.turn(stopping=True)
        yield ws


def exported(ws, *options, cwd=None):
    done = ws.run_here("export", path := ws.folder / "cut.jsonl", *options, cwd=cwd)
    assert done.returncode == 0, done.stderr
    assert first_difference(Cassette(path)) is None
    return Cassette(path)


def verdicts(tape, path):
    decisions = (entry.event for entry in tape if entry.event.kind == "decided")
    return [
        (each.verdict, each.agent, [(d.line, d.message) for d in each.diagnostics])
        for each in decisions
        if each.path == path
    ]


def test_a_file_keeps_its_verdicts_and_nothing_of_the_others(ws):
    cassette = exported(ws, "--file", "own.txt", cwd=ws.root / "src")
    assert verdicts(cassette, "src/own.txt") == verdicts(ws.entries(), "src/own.txt") != []
    assert not any(word in cassette.path.read_text() for word in ("apart", "aside", "lib", "app.t"))
    why = ws.run_here("why", "app.txt", "--cassette", cassette.path, "--json").stdout
    assert [each["verdict"] for each in json.loads(why)] == ["not_recorded"]


def test_a_broken_file_keeps_the_edit_that_broke_it(ws):
    cassette = exported(ws, "--file", "app.txt")
    assert verdicts(cassette, "app.txt") == verdicts(ws.entries(), "app.txt") != []
    assert (cassette.header.files, cassette.header.excerpts) == (["lib.txt"], ["app.txt"])
    assert ws.run("verify", cassette.path, "--workspace", ".").stdout.endswith("no drift\n")


def test_a_file_with_no_event_keeps_the_sweeps_that_spared_it(ws):
    cassette = exported(ws, "--file", "spared.txt")
    why = ws.run_here("why", "spared.txt", "--cassette", cassette.path, "--json").stdout
    assert ([each["verdict"] for each in json.loads(why)], cassette.header.files) == (
        ["unharmed"],
        [],
    )


def test_several_files_and_folders_can_be_named(ws):
    cassette = exported(ws, "--file", "src", "--file", ws.root / "apart.txt")
    assert cassette.header.files == ["apart.txt", "src/own.txt"]


def test_to_keeps_what_came_up_to_an_event_with_its_outputs(ws):
    tape = ws.entries()
    answer = next(e.seq for e in tape if e.event.kind == "offered" and "own" in e.event.text[20:])
    for last, count in (1, 1), (answer - 1, answer), (answer, answer), (len(tape), len(tape)):
        kinds = [entry.event.kind for entry in exported(ws, "--to", last)]
        assert kinds == [entry.event.kind for entry in tape[:count]]
    assert exported(ws, "--to", answer, "--file", "lib.txt").header.files == ["lib.txt"]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--file", "ap", "no event about ap"),
        ("--to", 9999, "no event #9999: the session ends at"),
        ("--to", 10**20, "the session ends at"),
    ],
)
def test_what_the_session_lacks_is_refused(ws, option, value, cause):
    refused = ws.run_here("export", "none.jsonl", option, value)
    assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert not (ws.root / "none.jsonl").exists()


def test_the_workspace_is_a_folder_too(ws):
    assert "lib.txt" in ws.run_here("export", "../all.jsonl", "--file", ".").stdout


@pytest.mark.parametrize("name", ["shop", "scripted-budgets", "scripted-shell", "importer-rust"])
def test_each_file_keeps_its_verdicts_whatever_others_did_to_them(name, tmp_path):
    tape = list(rederive(Cassette(EVERY[name])))
    for path in sorted({entry.event.path for entry in tape if entry.event.kind == "decided"})[:6]:
        export(tape, out := tmp_path / "one.jsonl", Machine(), [path])
        assert first_difference(Cassette(out)) is None
        assert verdicts(Cassette(out), path) == verdicts(tape, path), path


def test_a_file_that_was_edited_in_the_same_command_is_no_cause(tmp_path):
    with closing(Workspace(tmp_path)) as ws:
        ws.script()
        ws.seed({"a.txt": "fine\n", "b.txt": "fine\n"})
        ws.check("a.txt", "b.txt")
        ws.write("a.txt", "ERROR own\n"), ws.write("b.txt", "ERROR aside\n")
        assert "aside" in ws.ask("edited", "a.txt", "b.txt")["text"]
        assert "aside" not in exported(ws, "--file", "a.txt").path.read_text()


def test_a_file_in_a_flood_keeps_its_verdicts_and_none_of_the_others(tmp_path):
    users = {f"src/user{n}.txt": f"NEEDS all\nNEEDS a{n}\nNEEDS b{n}\n" for n in range(60)}
    with closing(Workspace(tmp_path)) as ws:
        ws.script()
        ws.seed(users | {"lib.txt": "".join(users.values()).replace("NEEDS", "HAS")})
        ws.check("lib.txt")
        ws.edit("lib.txt", "fine\n")
        ws.query("diagnostics", confirm=False)
        ws.turn(), ws.query("diagnostics"), ws.turn(stopping=True)
        ws.turn(stopping=True, again=True), ws.turn()
        tape = ws.entries()

    def each_apart(tape, path):
        return sorted((verdict, at) for verdict, _, places in verdicts(tape, path) for at in places)

    for path in "src/user0.txt", "src/user33.txt", "src/user59.txt":
        export(tape, out := tmp_path / "one.jsonl", Machine(), [path])
        assert first_difference(Cassette(out)) is None
        assert each_apart(Cassette(out), path) == each_apart(tape, path)
        assert {name for name in users if name in out.read_text()} == {path}
    assert {"injected", "over_budget"} <= {verdict for verdict, _ in each_apart(tape, path)}


def test_a_secret_that_only_the_rest_gives_away_is_masked(tmp_path):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem("no login with made-up-zq81"))
    traffic.open(".env", "DB=made-up-zq81")
    export(traffic.tape, out := tmp_path / "out.jsonl", Machine(), ["a.txt"])
    assert "no login with MASKED" in out.read_text() and ".env" not in out.read_text()


def test_a_session_with_a_gap_is_exported_as_far_as_it_is_whole(tmp_path):
    tape, out = list(Cassette(CALC)), tmp_path / "out.jsonl"
    at = [n for n, entry in enumerate(tape) if entry.event.kind == "edit"][-1]
    gap = replace(tape[at + 2], event=Gap(3, "disk full"))
    broken = [*tape[:at], gap, *tape[at + 3 :]]
    for last in None, len(tape):
        header = export(broken, out, Machine(), last=last)
        assert header.loss == "3 events could not be stored (disk full)"
        assert (len(list(Cassette(out))), first_difference(Cassette(out))) == (at, None)
    assert export(broken, out, Machine(), last=at).loss == ""
    with pytest.raises(UnreadableTape, match="incomplete from its start"):
        export(broken[at:], out, Machine())
