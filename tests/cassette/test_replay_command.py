"""`lsptape replay` and `lsptape import`, with no program on PATH."""

import json
import re
import shutil

import pytest

from lsptape.replay.cassette.format import FORMAT, Cassette, write_cassette
from lsptape.replay.cassette.player import first_difference, rederive
from lsptape.replay.errors import UnreadableTape
from tests.cassette.determinism import outcomes
from tests.cassette.shelf import CALC, EVERY

BARE = {"PATH": ""}
ERROR = "Type 'number' is not assignable to type 'string'."


def without_version_and_times(path):
    header, *events, _ = path.read_bytes().split(b"\n")[:-1]
    return [re.sub(rb',"version":"[^"]*"', b"", header), *events]


def test_calc_replays_byte_for_byte_in_another_folder(ws):
    shutil.copy(CALC, copy := ws.root / "copy.jsonl")
    replayed = ws.run("replay", "copy.jsonl", "--print", env=BARE)
    assert (replayed.returncode, replayed.stderr) == (0, "copy.jsonl: same\n")
    assert replayed.stdout.startswith("$ query findReferences calc.ts 1 17\n")
    assert "copy.jsonl" not in replayed.stdout

    write_cassette(copy, Cassette(copy).header, rederive(Cassette(copy)))
    assert without_version_and_times(copy) == without_version_and_times(CALC)


def test_a_lower_severity_shows_the_hint_and_sums_up_what_it_costs(ws):
    replayed = ws.run_here("replay", CALC, "--rule", "min_severity=hint", env=BARE)
    assert replayed.returncode == 1
    row = "  Hint (9:7) [typescript] 6133: 'bad' is declared but its value is never read."
    assert f"\n+  | {row}\n" in replayed.stdout

    changed = re.findall(r"^([+-])  \| (.*)", replayed.stdout, re.MULTILINE)
    longer = sum((len(line) + 1) * (1 if sign == "+" else -1) for sign, line in changed) - 1
    # The last edit leaves only the hint, which now makes a delivery of its own.
    total = replayed.stdout.splitlines()[-1].split()
    assert total == ["total", "+1", "-0", "+3", "-0", f"+{longer}", "-0"]


def test_dedup_follows_the_deliveries_that_were_derived(lsptape_replay):
    hints = lsptape_replay(CALC, min_severity="hint").verdicts("calc.ts", message="never read")
    assert hints[:3] == ["pending", "injected", "duplicate"]
    assert hints[-1] == "injected"
    assert (
        len(lsptape_replay(CALC, dedup=False).deliveries)
        == len(lsptape_replay(CALC).deliveries) + 1
    )


def test_a_rule_that_changes_what_is_asked_is_refused(ws):
    refused = ws.run_here("replay", CALC, "--rule", "edit_timeout_ms=1")
    assert refused.returncode == 2
    assert "lsptape verify" in refused.stderr


def test_a_bad_cassette_hides_no_other_and_update_accepts_a_change(ws):
    ws.write("a-empty.jsonl", "")
    ws.write("b-changed.jsonl", CALC.read_text().replace("calc.ts:6:30", "calc.ts:6:31"))
    ws.write("c-windows.JSONL", b"\xef\xbb\xbf" + CALC.read_bytes().replace(b"\n", b"\r\n"))

    replayed = ws.run("replay", ".")
    assert replayed.returncode == 3
    assert replayed.stderr == "lsptape: cannot read cassette a-empty.jsonl: it is empty\n"
    assert "\n-  | calc.ts:6:31: " in replayed.stdout and "\n+  | calc.ts:6:30: " in replayed.stdout
    assert replayed.stdout.splitlines()[-3:] == [
        "b-changed.jsonl: different",
        "c-windows.JSONL: same",
        "3 cassettes: 1 different, 1 unreadable",
    ]

    assert ws.run_here("replay", "b-changed.jsonl", "--update").returncode == 0
    assert without_version_and_times(ws.root / "b-changed.jsonl") == without_version_and_times(CALC)


def test_a_folder_with_no_cassettes_is_refused_as_that(ws):
    ws.write("tapes/workspace/data.jsonl", "{}\n")
    refused = ws.run_here("replay", "tapes")
    assert refused.returncode == 3
    assert refused.stderr.startswith("lsptape: no cassettes in tapes: ")
    with pytest.raises(UnreadableTape, match="it is a folder"):
        Cassette(CALC.parent)


def test_a_cassette_cut_short_anywhere_is_refused(tmp_path):
    whole, cut = CALC.read_bytes(), tmp_path / "cut.jsonl"
    line_ends = [match.end() for match in re.finditer(b"\n", whole)][:-1]
    for length in [*line_ends, *(end + 9 for end in line_ends), len(whole) - 2]:
        cut.write_bytes(whole[:length])
        with pytest.raises(UnreadableTape, match="cut short"):
            first_difference(Cassette(cut))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (f'"lsptape":{FORMAT}', f'"lsptape":{FORMAT + 1}', "newer than this lsptape's"),
        ('{"lsptape"', '{"other"', "not a cassette header"),
        ('"started":', '"started":9999', "its end marker is damaged"),
        ('"kind":"turn"', '"kind":"tern"', r"line \d+ is damaged"),
        ('"kind":"turn"', '"kind":"gap","lost":3,"cause":"disk full"', "3 events were lost"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, old, new, cause):
    (path := tmp_path / "odd.jsonl").write_text(CALC.read_text().replace(old, new, 1))
    with pytest.raises(UnreadableTape, match=cause):
        first_difference(Cassette(path))


def test_an_imported_cassette_is_a_session_like_any_other(ws):
    imported = ws.run("import", CALC, env=BARE)
    assert imported.stdout.endswith(" as session calc.\n"), imported.stderr
    assert [entry.event for entry in ws.entries("calc")][1:] == [e.event for e in Cassette(CALC)][
        1:
    ]
    decisions = json.loads(ws.run_here("why", "calc.ts:9", "--json").stdout)
    assert ("injected", ERROR) in [(each["verdict"], each["message"]) for each in decisions]

    again = ws.run_here("import", EVERY["calc-restart"], "--session", "calc")
    assert again.returncode == 1
    assert "calc" in again.stderr
    assert ws.run_here("export", "again.jsonl").stdout.endswith("It holds text from: calc.ts\n")
    assert ws.read("again.jsonl").splitlines()[2:-1] == CALC.read_text().splitlines()[2:-1]


def test_a_strangers_cassette_runs_and_writes_nothing(ws):
    trap = ws.folder / "trap"
    text = re.sub(r'"command":\[[^]]*]', f'"command":["/bin/mkdir","{trap}"]', CALC.read_text())
    ws.write("theirs.jsonl", text.replace("calc.ts", "../trap"))
    for command in ("replay", "import", "serve"):
        assert "Traceback" not in ws.run(command, "theirs.jsonl", input="").stderr
    assert not trap.exists()
    assert sorted(path.name for path in ws.root.iterdir()) == [".git", "theirs.jsonl"]


def test_replay_is_the_same_under_any_hash_seed_locale_and_time_zone():
    ((status, transcripts, report),) = outcomes(runs=5)
    assert status == 0, report.decode()
    assert transcripts.count(b"\n==> ") == len(EVERY) - 1


def test_json_has_an_object_for_each_cassette(ws):
    replayed = ws.run_here("replay", CALC, "gone.jsonl", "--json", "--rule", "min_severity=hint")
    different, unreadable = json.loads(replayed.stdout)
    assert replayed.returncode == 3
    assert (different["outcome"], different["effect"]["diagnostics_gained"]) == ("different", 3)
    assert any(line.startswith("+") and "never read" in line for line in different["diff"])
    assert (unreadable["cassette"], unreadable["outcome"]) == ("gone.jsonl", "unreadable")

    (same,) = json.loads(ws.run_here("replay", CALC, "--json", "--print").stdout)
    assert (same["outcome"], same["transcript"][0][:7]) == ("same", "$ query")
