"""`lsptape verify -- SERVER`: scripted recordings on scripted builds, and real ones on ty."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from lsptape.recorder.proxy.tap import EXITED
from lsptape.recorder.verify.traffic import pace
from lsptape.recorder.verify.traffic.changes import FieldChange, Unordered, changes
from lsptape.recorder.verify.traffic.conversation import Conversation
from lsptape.recorder.verify.traffic.verify import verify_server
from lsptape.replay.cassette.format import FORMAT, Cassette, Header, write_cassette
from lsptape.replay.errors import UsageError
from lsptape.replay.protocol.framing import frame
from tests.cassette.editing import PYTHON, record_editing
from tests.cassette.shelf import EVERY, at, problem
from tests.cassette.wire import (
    BYE,
    CLOSE,
    FILE,
    asked,
    change,
    client,
    hello,
    hover,
    opening,
    push,
    server,
    tape,
)  # fmt: skip
from tests.support.workspace import SCRIPTED_SERVER

BUILD = [sys.executable, "-S", str(Path(SCRIPTED_SERVER).with_name("scripted_build.py"))]
PUSH, HOVER = "textDocument/publishDiagnostics", "textDocument/hover"


def said(words, id=1):
    return server(id=id, result={"contents": words})


def renamed(old, new, piece):
    stream, data = piece
    return stream, frame(json.loads(data.decode().partition("\r\n\r\n")[2].replace(old, new)))


def typed(version, text):
    return change(version, {"text": text})


SESSION = [
    *(opening("ERROR one\nERROR two"), push(problem("one"), problem("two", 1))),
    *(hover(), said("ERROR one"), typed(2, "WARN three"), push()),
]


@pytest.fixture
def cassette(tmp_path):
    def write(*pieces, ending=BYE):
        write_cassette(tmp_path / "t.jsonl", Header(FORMAT), tape(*hello(), *pieces, *ending))
        return tmp_path / "t.jsonl"

    return write


def play(path, *build, **options):
    return verify_server(Cassette(path), [*BUILD, *build], **options)


def differences(found):
    return [(r.method, r.reason or r.changes) for r in found.having("different")]


@pytest.mark.parametrize("build", ["plain", "waves debounce", "busy"])
def test_order_opaque_data_empty_first_pushes_and_retries_are_no_difference(cassette, build):
    found = play(cassette(*SESSION), *build.split())
    assert [(each.method, each.changes) for each in found.results] == [
        (method, []) for method in ("initialize", PUSH, HOVER, PUSH, "shutdown")
    ]
    assert not found.having("different") + found.having("skipped")


def test_the_command_shows_each_change_and_update_accepts_them(ws, cassette, monkeypatch):
    # Each difference waits for the server to go quiet. This one pushes once, and at once.
    monkeypatch.setattr(pace, "QUIET_SECONDS", 0.2)
    path, changed = cassette(*SESSION), [*BUILD, "suffix=!", "strict"]
    verified = ws.run_here("verify", path, "--", *changed)
    assert verified.returncode == 1
    assert (
        "#7 textDocument/publishDiagnostics a.txt: different\n"
        '@ diagnostics[0].message\n- "one"\n+ "one!"\n'
        '@ diagnostics[1].message\n- "two"\n+ "two!"\n'
        "#8 textDocument/hover a.txt 0:0: different\n"
        '@ result.contents\n- "ERROR one"\n+ "ERROR one!"\n'
        "#11 textDocument/publishDiagnostics a.txt: different\n"
        '@ diagnostics[0]\n+ {"range": "0:0-0:1", "severity": 1, "message": "three!"}\n'
    ) in verified.stdout
    assert f"{path}: different (3 different, " in verified.stdout

    updated = ws.run_here("verify", path, "--update", "--json", "--", *changed)
    report = json.loads(updated.stdout)
    assert (updated.returncode, report["outcome"]) == (0, "updated")
    assert report["results"][2]["changes"] == [
        {"field": "result.contents", "recorded": "ERROR one", "now": "ERROR one!"}
    ]
    assert "lsptape-verify" not in path.read_text()
    assert '"checksums":{"a.txt":' in path.read_text()
    assert ws.run("verify", path, "--", *changed).returncode == 0


@pytest.mark.parametrize("method", ["workspace/executeCommand", "own/count"])
def test_data_that_is_a_servers_own_answer_is_compared(cassette, method):
    path = cassette(client(method, {}, id=1), server(id=1, result={"name": "lines", "data": "1"}))
    assert differences(play(path)) == []
    assert differences(play(path, "suffix=0")) == [
        (method, [FieldChange("result.data", "1", "10")])
    ]


def test_a_second_answer_is_a_difference_unless_the_recorded_server_gave_one(cassette):
    ((_, reason),) = differences(play(cassette(*SESSION[:4]), "twice"))
    assert "answered a request twice" in reason
    assert differences(play(cassette(*SESSION[:4], said("ERROR one")), "twice")) == []


def test_the_exit_status_is_compared_unless_a_signal_ended_the_recorded_server(cassette):
    assert differences(play(cassette(), "status=3")) == [("exit", [FieldChange("status", 0, 3)])]
    assert differences(play(cassette(), "status=3", ignore=["exit:status"])) == []
    assert differences(play(cassette(), "lingers", timeout=1))[-1] == (
        "exit",
        "the server still ran after 1 s",
    )
    for status in b"3", b"-15":
        assert differences(play(cassette(ending=[*BYE[:3], (EXITED, status)]), "status=3")) == []


@pytest.mark.parametrize(
    ("recorded", "live", "is_same"),
    [
        ("python-stdlib/json/__init__.py", "/opt/lib/python3.9/json/__init__.py", True),
        ("python-stdlib/json/__init__.py", "/opt/lib/python3.9/html/__init__.py", False),
        ("node-modules/a/lib/index.d.ts", "/opt/node_modules/b/lib/index.d.ts", False),
        ("go-modules/a.org/m@v1.0.0/a.go", "/opt/pkg/mod/a.org/m@v1.2.0/a.go", True),
        ("node-modules/server/stubs/json/__init__.pyi", "/opt/build/json/__init__.pyi", True),
        ("node-modules/server/stubs/json/__init__.pyi", "/opt/build/html/__init__.pyi", False),
        ("1/__init__.py", "/opt/lib/python3.9/json/__init__.py", True),
    ],
)
def test_an_outside_file_is_compared_by_as_much_as_is_on_tape(cassette, recorded, live, is_same):
    path = cassette(*asked("definition", {"uri": f"file:///external/{recorded}"}))
    found = [
        each.recorded for _, some in differences(play(path, f"library={live}")) for each in some
    ]
    assert found == ([] if is_same else [f"/external/{recorded}"])


def test_what_only_got_slower_is_shown_and_exits_0(ws, cassette):
    verified = ws.run("verify", cassette(*SESSION[:4]), "--", *BUILD, "slow=0.3")
    assert verified.returncode == 0
    assert "#7 textDocument/publishDiagnostics a.txt: slower, from 2 ms to " in verified.stdout
    assert "#8 textDocument/hover a.txt 0:0: slower, from 2 ms to " in verified.stdout


def test_bad_input_is_refused_with_its_cause(ws, cassette):
    gone = ws.run("verify", "gone.jsonl", "--json", "--", *BUILD)
    assert (gone.returncode, json.loads(gone.stdout)["outcome"]) == (3, "unreadable")
    missing = ws.run("verify", cassette(), "--", "no-such-server")
    assert (missing.returncode, "cannot run no-such-server" in missing.stderr) == (2, True)
    with pytest.raises(UsageError, match="pick a server"):
        play(EVERY["language-python-with-ruff"])


def test_a_user_names_more_fields_to_ignore(cassette):
    path = cassette(opening("a"), push(), hover(), said("b"))
    for ignore in ("contents", "result.contents", f"{HOVER}:contents", HOVER, "*/hover:result.*"):
        assert not differences(play(path, ignore=[ignore])), ignore
    assert differences(play(path, ignore=["tents", "initialize:contents"]))


def test_the_server_gets_its_own_handles_and_the_recorded_settings(cassette):
    items = [{"label": name, "data": f"old {name}"} for name in "ab"]
    asking = server("workspace/configuration", {"items": [{"section": "colour"}]}, id=5)
    path = cassette(
        *(opening("!setting"), push(), *asked("completion", items, position=at(0, 0))),
        client("completionItem/resolve", items[0], id=2),
        server(id=2, result=items[0] | {"detail": "found"}),
        *(hover(), asking, client(id=5, result=["red"]), said("red")),
        client("workspace/didChangeConfiguration", {"settings": None}),
        *(hover(), asking, client(id=5, result=["blue"]), said("blue")),
    )
    assert differences(play(path)) == []


def test_a_second_workspace_folder_is_found_by_a_map(cassette, tmp_path):
    beside = partial(renamed, "/workspace", "/external/folder-2")
    (tmp_path / "b.txt").write_text("beside")
    path = cassette(*map(beside, [opening("!disk"), push(), hover()]), said("beside"))
    assert differences(play(path, maps={"folder-2": str(tmp_path)})) == []


def test_unchanged_is_compared_as_what_it_stands_for(cassette):
    def pull(previous, id, *items):
        report = {"kind": "full", "resultId": id, "items": items}
        return asked("diagnostic", report, **previous)

    path = cassette(
        *(opening("ERROR one"), *pull({}, "1", problem("one"))),
        *pull({"previousResultId": "1"}, "2", problem("one")),
        *(typed(2, "fine"), *pull({"previousResultId": "2"}, "3")),
    )
    assert differences(play(path, "pulls")) == []
    assert differences(play(path, "pulls", "stale")) == [
        ("textDocument/diagnostic", [FieldChange("result.items[0]", None, problem("one"))])
    ]


def test_the_empty_reply_to_a_cancelled_pull_is_not_what_unchanged_stands_for(cassette):
    full = {"kind": "full", "resultId": "1", "items": [problem("one")]}
    path = cassette(
        *(opening("ERROR one"), *asked("diagnostic", full)),
        *(client("textDocument/diagnostic", FILE, id=2), client("$/cancelRequest", {"id": 2})),
        server(id=2, result=full | {"items": []}),
        *asked("diagnostic", {"kind": "unchanged", "resultId": "1"}, previousResultId="1"),
    )
    assert differences(play(path, "pulls")) == []


def test_partial_results_deltas_and_applied_edits_are_part_of_an_answer():
    delta = {
        "edits": [{"start": 0, "deleteCount": 1, "data": [7, 8]}, {"start": 2, "deleteCount": 1}]
    }
    conversation = Conversation("/workspace", str)
    for entry in tape(
        client("textDocument/references", FILE | {"partialResultToken": "p"}, id=1),
        *(server("$/progress", {"token": "p", "value": [n]}) for n in (1, 2)),
        server(id=1, result=[]),
        client("textDocument/semanticTokens/full", FILE, id=1),
        client("$/cancelRequest", {"id": 1}),
        server(id=1, result={"resultId": "1", "data": [1, 2, 3]}),
        *asked("semanticTokens/full/delta", delta, previousResultId="1"),
        client("workspace/executeCommand", {"command": "fix"}, id=1),
        server("workspace/applyEdit", {"edit": {"changes": {}}}, id=1),
        server(id=1, result=None),
    ):
        conversation.add(entry)
    references, _, _, tokens, command = (call.answer for call in conversation.calls.values())
    assert (references["result"], tokens["result"]["data"]) == ([1, 2], [7, 8, 2])
    assert command["workspace/applyEdit"] == [{"changes": {}}]


def test_a_list_shows_only_what_changed_in_it():
    a, b, c = ({"label": name} for name in "abc")
    assert [*changes([a, b], [c, a, b | {"kind": 1}], "x")] == [
        FieldChange("x[1].kind", None, 1),
        FieldChange("x[0]", None, c),
    ]
    assert [*changes([a, b], [b, a], "x")] == [FieldChange("x[0], in another order", a, b)]
    masked = Unordered([{"label": "MASKED1x"}, {"label": "MASKED2xx"}, a])
    assert [*changes(masked, [a, {"label": "nine long"}, {"label": "8 secret"}])] == []
    assert [*changes([1, 2, 3], [1, 3], "x")] == [FieldChange("x[1:]", [2, 3], [3])]


RACES = {
    "an answer about a later text": [
        *(opening("a"), push(), hover(), typed(2, "b"), push(), typed(3, "c"), said("b"), push())
    ],
    "a push for an old version": [
        *(opening("ERROR one"), typed(2, "fine"), push(problem("one"), version=1)),
        *(typed(3, "ERROR two"), push(version=2), push(problem("two"), version=3)),
    ],
    "a late push with no version": [
        *(opening("ERROR one"), typed(2, "fine"), push(problem("one"))),
        *(typed(3, "ERROR two"), push(), push(problem("two"))),
    ],
    "texts that the recorded server skipped": [
        *(opening("ERROR one"), 0.1, typed(2, "ERROR two"), 0.1, typed(3, "fine"), 0.3, push())
    ],
}


@pytest.mark.parametrize("race", RACES)
def test_a_race_in_the_recording_is_no_difference(cassette, race):
    found = play(cassette(*RACES[race]))
    assert differences(found) == []
    assert found.results[-2].outcome != "skipped"


def test_a_race_hides_no_real_difference(cassette):
    found = play(cassette(*RACES["an answer about a later text"]), "suffix=!")
    assert differences(found) == [(HOVER, [FieldChange("result.contents", "b", "a!")])]


def test_a_push_that_the_recording_lacks_counts_if_the_client_had_waited(cassette):
    hasty = play(cassette(opening("ERROR one"), hover(), said("ERROR one")))
    assert [each.method for each in hasty.having("skipped")] == [PUSH]
    assert differences(play(cassette(opening("ERROR one"), 60))) == [
        (PUSH, [FieldChange("diagnostics[0]", None, problem("one"))])
    ]


def test_a_client_that_never_waited_has_its_diagnostics_compared(cassette):
    ending = [BYE[0], BYE[2], push(problem("one")), push(), BYE[1], BYE[3]]
    assert differences(play(cassette(opening("ERROR one"), ending=ending), "suffix=!")) == [
        (PUSH, [FieldChange("diagnostics[0].message", "one", "one!")])
    ]


def test_silence_is_not_taken_for_a_clean_file(cassette):
    ((method, _),) = differences(play(cassette(opening("WARN a"), push()), "strict", "slow=1.8"))
    assert method == PUSH


def test_an_answer_from_a_server_that_was_still_loading_is_provisional(cassette):
    def work(kind):
        return server("$/progress", {"token": 1, "value": {"kind": kind, "title": ""}})

    early, late = [hover(), said("not yet"), 1], [hover(), said("wrong")]
    found = play(cassette(opening("a"), push(), work("begin"), *early, work("end"), *late))
    assert [each.outcome for each in found.results if each.method == HOVER] == [
        "skipped",
        "different",
    ]


def test_a_cancelled_request_is_skipped(cassette):
    cancel = client("$/cancelRequest", {"id": 1})
    found = play(cassette(opening("!hang"), push(), hover(), cancel, said("late")))
    assert [each.method for each in found.having("skipped") + found.having("different")] == [HOVER]


def test_a_hang_a_crash_and_a_mended_crash_are_differences(cassette):
    found = play(cassette(opening("!hang"), push(), hover(), said("a")), timeout=2)
    assert differences(found) == [(HOVER, "no answer in 2 s")]
    found = play(cassette(opening("!crash"), push(), hover(), said("a")))
    assert differences(found) == [(HOVER, "the server exited with status 7: scripted crash")]

    crash = [(EXITED, b"7")]
    assert differences(play(cassette(opening("!crash"), push(), hover(), ending=crash))) == []
    ((_, mended),) = differences(play(cassette(opening("a"), push(), hover(), ending=crash)))
    assert mended == [FieldChange("exit", 7, None), FieldChange("result", None, {"contents": "a"})]


def test_the_copy_has_each_text_as_it_was_on_disk_then(cassette, tmp_path):
    about_b = partial(renamed, "a.txt", "b.txt")
    (project := tmp_path / "project").mkdir()
    (project / "b.txt").write_text("today's")
    save = client("textDocument/didSave", FILE)
    path = cassette(
        *(opening("!disk"), push(), hover(), said("first")),
        *map(about_b, [opening("first"), push(), typed(2, "second"), push()]),
        *(hover(), said("first"), about_b(save), about_b(CLOSE), hover(), said("second")),
    )
    assert differences(play(path, workspace=project)) == differences(play(path)) == []
    assert [(each.name, each.read_text()) for each in project.iterdir()] == [("b.txt", "today's")]


def test_the_fixture_fails_its_test_with_the_changes(pytester, cassette):
    path = cassette(opening("a"), push(), hover(), said("a"))
    pytester.makepyfile(f"""
        def test_same(lsptape_verify):
            assert len(lsptape_verify({str(path)!r}, {BUILD!r}).results) == 4

        def test_changed(lsptape_verify):
            lsptape_verify({str(path)!r}, {[*BUILD, "suffix=!"]!r})
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["#8 textDocument/hover a.txt 0:0: different", '+ "a!"'])


def test_neovims_session_is_the_same_on_the_same_ty_and_breaks_no_rule(ws):
    ws.install("ty")
    path = record_editing(ws, PYTHON, "ty", "server")
    verified = ws.run("verify", path, "--json", "--", "ty", "server")
    report = json.loads(verified.stdout)
    assert (verified.returncode, report["workspace"]) == (0, str(ws.root)), verified.stdout
    assert sum(each["outcome"] != "skipped" for each in report["results"]) > 50
    assert ws.run("lint", path).returncode == 0


def test_an_agents_cassette_shows_what_a_changed_project_changes(ws):
    ws.install("ty")
    path = EVERY["importer-ty"]
    assert ws.run("verify", path, "--", "ty", "server").returncode == 0
    shutil.copytree(path.with_name("workspace"), ws.root, dirs_exist_ok=True)
    ws.write("shop/__init__.py", "")
    verified = ws.run("verify", path, "--workspace", ws.root, "--", "ty", "server")
    assert verified.returncode == 1
    assert '- "invalid-argument-type"\n' in verified.stdout
