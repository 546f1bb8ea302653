"""A cassette grows by what changed, reads back whole, and names the version that wrote it."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsptape.replay.cassette.format import FORMAT, Cassette, Header, own_version, write_cassette
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.model.diagnostic import Diagnostic, Verdict
from lsptape.replay.model.events import Decided, Entry, Received, Seen, Started
from lsptape.replay.protocol.sync import PULL
from tests.cassette.shelf import CALC, problem

LINES = [f"line {number} of a file that is long enough to patch\n" for number in range(1300)]
TEXT = "".join(LINES)


def written(path, events):
    tape = [Started("test", "/workspace"), *events]
    write_cassette(path, Header(FORMAT), (Entry(n, 0, each) for n, each in enumerate(tape, 1)))
    assert [entry.event for entry in Cassette(path)] == tape
    return path.read_text().splitlines()[2:-1]


def reply(result):
    return Received("server", PULL, {"id": 1, "result": result}, "a.txt")


def test_fifty_edits_of_a_large_file_with_old_errors_take_under_300_kb(ws):
    lines = [f"ERROR {line}" if n % 40 == 0 else line for n, line in enumerate(LINES)]
    ws.script()
    ws.write("a.txt", "".join(lines))
    ws.check("a.txt")
    for edit in range(50):
        lines.insert(edit * 25, f"added by edit {edit}\n")
        ws.edit("a.txt", "".join(lines))
    assert ws.run("export", "out.jsonl").returncode == ws.run("replay", "out.jsonl").returncode == 0
    cassette = Cassette(ws.root / "out.jsonl")
    assert len(TEXT) > 60_000 and cassette.path.stat().st_size < 300_000
    assert '{"add":"added by edit 49\\n"}' in cassette.path.read_text()
    texts = [entry.event.text for entry in cassette if entry.event.kind == "seen"]
    assert texts == [seen.text for seen in ws.events("seen")]


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", ";")])
def test_a_change_takes_the_room_of_what_changed(tmp_path, text):
    texts = text, text.replace("line 700 ", "changed "), text[30_000:] + text[:30_000]
    _, *patched = written(tmp_path / "t.jsonl", [Seen("a.txt", each) for each in texts])
    assert "changed " in patched[0] and max(map(len, patched)) < 400


def test_diagnostics_that_only_moved_are_not_repeated(tmp_path):
    reports = [[problem(f"number {n}", n + down * (n > 9)) for n in range(50)] for down in (0, 3)]
    _, moved = written(tmp_path / "t.jsonl", [reply({"items": each}) for each in reports])
    patch = json.loads(moved)["message"]["result"]["items"]
    assert patch == {"$patch": [{"keep": [1, 10]}, {"keep": [11, 50], "shift": 3}]}


def test_a_later_verdict_does_not_repeat_its_diagnostics(tmp_path):
    found = [Diagnostic(n, 1, n, 2, 1, "server", "", f"number {n}", n) for n in range(1, 9)]
    parts = {Verdict.PENDING: found, Verdict.INJECTED: found[:4], Verdict.RESOLVED: found[3:]}
    decisions = [Decided("a.txt", verdict, "", [], each) for verdict, each in parts.items()]
    assert "".join(written(tmp_path / "t.jsonl", decisions)).count("number") == len(found)


def test_a_run_of_withheld_lines_is_a_count(tmp_path):
    [line] = written(tmp_path / "t.jsonl", [Seen("a.txt", "⋯\n" * 500 + "kept\n")])
    assert json.loads(line)["text"] == {"$patch": [{"add": "⋯\n", "times": 500}, {"add": "kept\n"}]}


lines = st.sampled_from(
    ["", "x\n" * 12, "\n", "\r", "}\n", "\u2028", "é" * 90 + "\n", "a, b; " * 400]
)
items = st.sampled_from([1, True, None, "$patch", '"line":1,' * 9, [], {"$patch": "same"}])
items |= st.builds(problem, st.sampled_from("ab"), st.integers(-1, 3))
keys = st.sampled_from(["$patch", "items", "line", "x" * 200])
results = st.lists(items, max_size=12) | st.dictionaries(keys, items | st.lists(items))
texts = st.none() | st.lists(lines).map("".join)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.builds(reply, results | texts) | st.builds(Seen, st.just("a.txt"), texts)))
def test_any_events_read_back_as_they_were(tmp_path_factory, events):
    written(tmp_path_factory.getbasetemp() / "any.jsonl", events)


def test_a_part_may_change_its_type(tmp_path):
    listed = [problem(f"number {n}") for n in range(9)]
    written(tmp_path / "t.jsonl", map(reply, [listed, {"x": listed}, listed, TEXT, listed]))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"keep":[1,1300]', '"keep":[1,1301]', "does not fit"),
        ('"keep":[1,1300]', '"keep":[0,1300]', ">= 1"),
        ('"add":"more"', '"add":[1]', "does not fit"),
        ('"a.txt"', '"b.txt"', "does not fit"),
        ('{"keep":[1,1300]}', '{"keep":[1,1300],"times":2000}', "over 64 MiB"),
    ],
    ids=["too far", "from 0", "another type", "no base", "too large"],
)
def test_a_patch_that_does_not_fit_is_refused(tmp_path, old, new, cause):
    written(path := tmp_path / "t.jsonl", [Seen("a.txt", TEXT), Seen("a.txt", TEXT + "more")])
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(UnreadableTape, match=f"line 4 is damaged: .*{cause}"):
        list(Cassette(path))


def test_replay_says_when_a_difference_comes_with_an_upgrade(ws):
    write_cassette(path := ws.root / "t.jsonl", Cassette(CALC).header, Cassette(CALC))
    assert f"lsptape {Cassette(path).header.version}\n" == ws.run("--version").stdout
    today = path.read_text()
    older = re.sub(r'"version":"[^"]*"}\n', '"version":"0.0.9"}\n', today, count=1)
    note = f"lsptape 0.0.9 wrote this, and this is {own_version()}: the difference comes with"

    def replay(text, *options):
        path.write_text(text)
        return ws.run("replay", path, *options).stdout

    assert "upgrade" not in replay(today.replace("calc.ts:6:30", "calc.ts:6:31"))
    assert "upgrade" not in replay(older, "--rule", "min_severity=hint")
    assert note in replay(older.replace("calc.ts:6:30", "calc.ts:6:31"), "--update")
    assert Cassette(path).header.version == own_version()
