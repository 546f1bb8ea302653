"""A cassette grows by what changed, reads back whole, and names the version that wrote it."""

import json
import re
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import encode

from lsptape.replay.cassette import format
from lsptape.replay.cassette.format import FORMAT, Cassette, Header, own_version, write_cassette
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.model.diagnostic import Diagnostic, Verdict
from lsptape.replay.model.events import Decided, Entry, Missed, Received, Seen, Sent, Started, Swept
from lsptape.replay.protocol.framing import MAX_NESTING
from lsptape.replay.protocol.sync import PULL
from tests.cassette.shelf import CALC, EVERY, problem
from tests.store.format_fixtures import FORMATS

LINES = [f"line {number} of a file that is long enough to patch\n" for number in range(1300)]
TEXT = "".join(LINES)


def written(path, events, plain_bytes=10**9):
    tape = [Started("test", "/workspace"), *events]
    with patch.object(format, "PLAIN_BYTES", plain_bytes):
        write_cassette(path, Header(FORMAT), (Entry(n, 0, each) for n, each in enumerate(tape, 1)))
    assert encode([entry.event for entry in Cassette(path)]) == encode(tape)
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
    assert [ws.run_here(each, "out.jsonl").returncode for each in ("export", "replay")] == [0, 0]
    cassette = Cassette(ws.root / "out.jsonl")
    assert len(TEXT) > 60_000 and cassette.path.stat().st_size < 300_000
    assert '"added by edit 49\\n"' in cassette.path.read_text()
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


def sweep(files):
    """Each file is asked about, has the same two problems, and gets a verdict on them."""
    for n in range(files):
        path = f"packages/shop/src/till{n % 3}.ts"
        uri, said = f"file:///workspace/{path}", "'/workspace/price' has no export 'tax'"
        yield Sent("ts", PULL, {"id": n, "params": {"textDocument": {"uri": uri}}}, path)
        items = [problem(said, n), problem(said, n + 5)]
        yield Received("ts", PULL, {"id": n, "result": {"kind": "full", "items": items}}, path)
        said = said.replace("/workspace/", "")
        found = [Diagnostic(n + k, 1, n + k, 4, 1, "ts", "", said, 10 * n + k) for k in (1, 6)]
        yield Decided(path, Verdict.PENDING, "it is due", [n], found, own=[d.id for d in found])


def test_a_long_cassette_says_each_thing_once(tmp_path):
    lines = written(tmp_path / "t.jsonl", sweep(5), plain_bytes=0)
    assert "".join(lines).count("has no export") == "".join(lines).count("it is due") == 1
    assert lines[-3] == '{"$like":"sent diagnostic","path":"…/till1.ts","id":4}'
    assert json.loads(lines[-1]) == {
        "$like": "pending",
        "events": [4],
        "diagnostics": {"$patch": [{"again": [[2, 5, 1, 5, 4, 41], [2, 10, 1, 10, 4, 46]]}]},
    }


def changes():
    text, excerpt = "".join(LINES[:9]), "⋯\n" * 50 + "kept\n" + "⋯\n" * 3
    return map(Seen, "aaabc", [text, text + "more", text, text, excerpt])


def test_a_terse_cassette_as_it_was_first_written_still_reads():
    _, *events = (entry.event for entry in Cassette(FORMATS / "cassette-2-terse.jsonl"))
    assert events == [*sweep(5), *changes()]


def test_a_long_cassette_names_a_text_that_is_back_or_has_moved(tmp_path):
    _, *lines = written(tmp_path / "t.jsonl", changes(), plain_bytes=0)
    patches = [json.loads(line)["text"]["$patch"] for line in lines]
    assert patches == [[[1, 9], "more"], "before", {"of": "a"}, [50, "kept\n", 3]]


def test_every_cassette_reads_back_from_its_terse_form(tmp_path):
    events = [entry.event for path in EVERY.values() for entry in Cassette(path)][::3]
    assert '{"$like":' in "".join(written(tmp_path / "t.jsonl", events, format.PLAIN_BYTES))


lines = st.sampled_from(
    ["", "x\n" * 12, "\n", "\r", "}\n", "\u2028", "é" * 90 + "\n", "a, b; " * 400, "⋯\n" * 45]
)
paths = st.sampled_from(["a.txt", "src/a.txt", "lib/a.txt", "…/a.txt", ""])
items = st.sampled_from([1, True, None, "$patch", '"line":1,' * 9, [], {"$patch": "same"}])
items |= st.builds(problem, st.sampled_from(["a", "/workspace/a"]), st.integers(-1, 3))
keys = st.sampled_from(["$patch", "$like", "items", "line", "path", "0", "x" * 200])
results = st.lists(items, max_size=12) | st.dictionaries(keys, items | st.lists(items))
texts = st.none() | st.lists(lines).map("".join)
answers = st.fixed_dictionaries({"result": results | texts | paths.map("file:///{}".format)})
events = st.builds(Received, st.just("s"), st.just(PULL), answers, st.none() | paths)
events |= st.builds(Seen, paths, texts)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(events))
def test_any_events_read_back_as_they_were(tmp_path_factory, events):
    for plain_bytes in (0, 500, 10**9):
        written(tmp_path_factory.getbasetemp() / "any.jsonl", events + events[::-1], plain_bytes)


def test_events_that_only_look_alike_share_no_form(tmp_path):
    results = [{"a": [{"b": 1}]}, {"a": {"0": {"b": 1}}}, {"a": {"b": 1}, "c": 1}]
    results += [{"c": 1, "a": {"b": 1}}, {"c": True, "a": {"b": 1}}, {"path": "a"}, {"path": "b"}]
    written(tmp_path / "t.jsonl", [Received("s", "m", each) for each in results], plain_bytes=0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"$form":"pending"', '"$form":"other"', "no earlier line has the form 'pending'"),
        ('"events":[1]', '"evens":[1]', "its form has no 'evens'"),
        ('"it is due"', f'"{"long" * 500}"', "its form is over 2000 bytes"),
        ('"says":1', '"says":7', "no earlier line has problem 7"),
        ("[2,2,1,2,4,11]", "[2,2,1]", "its row does not fit problem 2"),
    ],
    ids=["no form", "no field", "too large", "no problem", "short row"],
)
def test_a_damaged_terse_line_is_refused(tmp_path, old, new, cause):
    written(path := tmp_path / "t.jsonl", sweep(2), plain_bytes=0)
    path.write_text(without_checksum(path.read_text()).replace(old, new, 1))
    with pytest.raises(UnreadableTape, match=f"is damaged: {cause}"):
        list(Cassette(path))


def without_checksum(text):
    return re.sub(r',"keys":\d+', "", text)


def sorted_keys(line):
    return json.dumps(json.loads(line), sort_keys=True)


def inner_keys_reversed(line):
    reversed_ = json.loads(line, object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    return json.dumps({key: reversed_[key] for key in json.loads(line)})


def read(path, lines):
    path.write_text("\n".join(lines))
    return [entry.event for entry in Cassette(path)]


@pytest.mark.parametrize("reorder", [sorted_keys, inner_keys_reversed])
def test_other_orders_of_keys_read_the_same_or_are_refused(tmp_path, reorder):
    objects = [reply({"z": "x" * 400, "b": n, "a": "y" * 400}) for n in range(2)]
    old, new = [problem(f"old {n}") for n in range(5)], [problem(f"new {n}") for n in range(40)]
    lists = [reply({"items": each}) for each in (old, old[:1] + new, new[:5], old + new)]
    for plain_bytes in 10**9, 0:
        written(path := tmp_path / "t.jsonl", [*sweep(3), *objects, *lists], plain_bytes)
        lines = path.read_text().splitlines()
        events = read(path, lines)
        spaced = [json.dumps(json.loads(line)).replace("{", "{ ", 1) + "\r\n" for line in lines]
        assert read(path, spaced) == events
        one_each = ([*lines[:n], reorder(lines[n]), *lines[n + 1 :]] for n in range(len(lines)))
        for reordered in [*map(reorder, lines)], *one_each:
            try:
                assert read(path, reordered) == events
            except UnreadableTape as refusal:
                assert plain_bytes == 0 and "as by a JSON formatter" in str(refusal)


def test_a_long_cassette_that_lost_a_line_is_refused(tmp_path):
    written(path := tmp_path / "t.jsonl", sweep(4), plain_bytes=0)
    lines = path.read_text().splitlines()
    with pytest.raises(UnreadableTape, match="reordered, added or removed"):
        read(path, lines[:8] + lines[9:])


def test_with_no_checksum_a_sorted_cassette_is_known_by_its_header(tmp_path):
    terse = (FORMATS / "cassette-2-terse.jsonl").read_text().splitlines()
    written(path := tmp_path / "t.jsonl", [reply({"z": "x" * 400, "a": 1}), reply("next")])
    plain = path.read_text().replace('"next"', '{"$patch":[{"keep":[1,1]}]}').splitlines()
    assert read(path, plain)[-1] == reply({"z": "x" * 400})
    for lines in terse, plain:
        with pytest.raises(UnreadableTape, match="as by a JSON formatter"):
            read(path, map(sorted_keys, lines))


def test_a_sweeps_lists_are_patched_in_one_order(tmp_path):
    missed = [Missed(Verdict.TIMED_OUT, "x" * 400, [])]
    same = [[f"{name}{n}" * 20 for n in range(9)] for name in "aba"]
    sweeps = [Swept("s", 1, "rest", same=each, missed=missed) for each in same]
    last = json.loads(written(tmp_path / "t.jsonl", sweeps)[-1])
    assert last["same"] == {"$patch": [{"keep": [11, 19]}]}


def test_a_message_that_is_nested_as_deeply_as_it_may_be_reads_back(tmp_path):
    deepest = json.loads("[" * (MAX_NESTING - 1) + "]" * (MAX_NESTING - 1))
    written(tmp_path / "t.jsonl", [reply(deepest)], plain_bytes=0)


def test_a_part_may_change_its_type(tmp_path):
    listed = [problem(f"number {n}") for n in range(9)]
    for plain_bytes in (0, 10**9):
        results = [listed, {"x": listed}, listed, TEXT, listed]
        written(tmp_path / "t.jsonl", map(reply, results), plain_bytes)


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
        return ws.run_here("replay", path, *options).stdout

    assert "upgrade" not in replay(today.replace("calc.ts:6:30", "calc.ts:6:31"))
    assert "upgrade" not in replay(older, "--rule", "min_severity=hint")
    assert note in replay(older.replace("calc.ts:6:30", "calc.ts:6:31"), "--update")
    assert Cassette(path).header.version == own_version()
