"""`lsptape lint`: each rule finds its fault, blames the right side, and lets valid traffic be."""

import json

import pytest

from lsptape.recorder.proxy.tap import CLIENT_LEFT, EXITED, STDIN, STDOUT
from lsptape.replay.cassette.format import FORMAT, Cassette, Header, write_cassette
from lsptape.replay.lint.lint import lint
from lsptape.replay.model.events import Entry, Gap
from lsptape.replay.protocol.framing import frame
from tests.cassette.shelf import CALC, REAL, at, problem, span
from tests.cassette.wire import (
    ANSWER,
    BYE,
    CLOSE,
    FILE,
    URI,
    ack,
    asked,
    change,
    client,
    hello,
    hover,
    opening,
    push,
    register,
    server,
    tape,
)


def found(*pieces, **role):
    return [f"{each.level} {each.side}: {each.message}" for each in lint(tape(*pieces, **role))]


def edit(start, end):
    return {"range": span(0, start, end), "newText": ""}


# What comes after the handshake and an opened file, and the one finding that it gets.
IN_A_SESSION = {
    "fault server: result.contents is 7, not an object or a string or an array": [
        hover(),
        server(id=1, result={"contents": 7}),
    ],
    "fault server: params.diagnostics[1].message is missing": [
        push(problem("fine"), {"range": span(0, 0, 1)})
    ],
    "fault server: params.diagnostics[0].severity is 9, not 1 or 2 or 3 or 4": [
        push(problem("a", severity=9))
    ],
    "fault server: params.diagnostics is null, not an array": [
        server("textDocument/publishDiagnostics", {"uri": URI, "diagnostics": None})
    ],
    "note server: params.version is null, where it should be left out": [push(version=None)],
    'fault client: params.position.line is "0", not an integer': [hover(1, at("0", 0)), ANSWER],
    "fault client: params.position.line is true, not an integer": [hover(1, at(True, 0)), ANSWER],
    "fault client: params.position.character is -1, which is negative": [
        hover(1, at(0, -1)),
        ANSWER,
    ],
    "fault client: params.contentChanges[0].range.end is missing": [
        change(2, {"range": {"start": at(0, 0)}, "text": ""})
    ],
    "fault client: params is missing": [client("textDocument/hover", id=1), ANSWER],
    "fault client: it has no id, but is a request": [
        client("textDocument/hover", FILE | {"position": at(0, 0)})
    ],
    "fault client: a client may not send this": [
        client("window/logMessage", {"type": 1, "message": ""})
    ],
    'fault client: jsonrpc is "1.0", not "2.0"': [client("own/thing", jsonrpc="1.0")],
    "fault server: it has neither a result nor an error": [hover(), server(id=1)],
    "fault server: it has both a result and an error": [
        hover(),
        server(id=1, result={"contents": ""}, error={"code": 1, "message": ""}),
    ],
    "fault server: error.message is missing": [hover(), server(id=1, error={"code": 1})],
    "fault server: params.value.title is missing": [
        server("$/progress", {"token": 1, "value": {"kind": "begin"}})
    ],
    "fault server: params.diagnostics[0].range ends at 0:1, before its start at 0:3": [
        push(problem("a") | {"range": span(0, 3, 1)})
    ],
    "fault server: params.diagnostics[0].range is at 9:0, but the last line is 2": [
        push(problem("a", line=9))
    ],
    "fault server: params.diagnostics[0].range is at 2:0, but the last line is 0": [
        change(2, {"text": "short"}),
        push(problem("a", line=2), version=2),
    ],
    "fault server: params.diagnostics[0].range cuts a character at 0:5, counted in utf-16": [
        push(problem("a", start=4), version=1)
    ],
    "note server: result.range ends at 99:0, but the last line is 2": [
        hover(),
        server(id=1, result={"contents": "", "range": {"start": at(0, 0), "end": at(99, 0)}}),
    ],
    "fault server: id 1 is answered twice: first at #8": [hover(), ANSWER, ANSWER],
    'fault server: it answers id "1", which no request has': [server(id="1", result=None)],
    "fault client: id 1 is still in use by #7": [hover(), hover(), ANSWER],
    "fault server: id 1 is never answered": [hover()],
    "fault client: id 5 is never answered": [server("own/question", id=5)],
    "fault client: it may be sent only once, and was at #5": [client("initialized", {})],
    "fault client: the server did not offer it: definitionProvider is not set": asked(
        "definition", None, position=at(0, 0)
    ),
    "fault server: the client did not offer it: workspace.applyEdit is not set": [
        server("workspace/applyEdit", {"edit": {}}, id=1),
        client(id=1, result={"applied": True}),
    ],
    "fault server: it registers textDocument/rename, but "
    "textDocument.rename.dynamicRegistration is not set": register("textDocument/rename"),
    f"fault client: {URI} is open already": [opening()],
    f"fault client: {URI} is not open": [CLOSE, change(2, {"text": ""})],
    "fault client: version 1 does not go up from 1": [change(1, {"text": ""})],
    'fault server: text outside any frame: "hello\\n"': [(STDOUT, b"hello\n"), push()],
    'fault client: text outside any frame: "hello\\n"': [(STDIN, b"hello\n")],
}
VALID = {
    "a column past the end of its line": [push(problem("a", start=50), version=1)],
    "a range that takes in the last line": [push(problem("a") | {"range": span(3, 0, 0)})],
    "a late push for a longer text": [change(2, {"text": ""}), push(problem("a", line=2))],
    "a late answer for a longer text": [
        hover(),
        change(2, {"text": ""}),
        server(id=1, result={"contents": "", "range": span(2, 0, 0)}),
    ],
    "a change to what the change before it added": [
        change(2, {"text": "\n" * 9}, {"range": span(8, 0, 0), "text": "a"})
    ],
    "a diagnostic in Markdown": [push(problem({"kind": "markdown", "value": "`a`"}))],
    "an id that is used again": [hover(), ANSWER, hover(), ANSWER],
    "one id on both sides": [hover(), server("own/question", id=1), ack(1), ANSWER],
    "an error for no request": [server(id=None, error={"code": -32700, "message": ""})],
    "fields and data of a server's own": [push(problem("a") | {"own": 1, "data": span(9, 3, 1)})],
}


@pytest.mark.parametrize("finding", IN_A_SESSION)
def test_a_rule_finds_its_fault(finding):
    assert found(*hello(), opening(), *IN_A_SESSION[finding], *BYE) == [finding]


@pytest.mark.parametrize("name", VALID)
def test_valid_traffic_has_no_finding(name):
    assert found(*hello(), opening(), *VALID[name], *BYE) == []


def test_results_are_held_to_their_method():
    pulls = {"interFileDependencies": False, "workspaceDiagnostics": False}
    offers = {"diagnosticProvider": pulls, "documentFormattingProvider": True}
    offers |= {"documentSymbolProvider": {}, "semanticTokensProvider": {"full": True}}
    offers["semanticTokensProvider"]["legend"] = {"tokenTypes": [], "tokenModifiers": []}
    symbol = {"name": "a", "kind": 1, "range": span(0, 0, 1), "selectionRange": span(0, 0, 2)}
    layout = {"tabSize": 2, "insertSpaces": True}
    assert found(
        *hello(offers, workspace={"configuration": True}),
        *asked("diagnostic", None),
        *asked("diagnostic", {"kind": "unchanged", "resultId": "1"}),
        *asked("diagnostic", {"kind": "unchanged", "resultId": "1"}, previousResultId="1"),
        *asked("documentSymbol", [symbol]),
        *asked("formatting", [edit(2, 4), edit(0, 3)], options=layout),
        *asked("formatting", [edit(0, 2), edit(2, 2), edit(2, 4)], options=layout),
        *asked("semanticTokens/full", {"data": [0, 0, 1]}),
        server("workspace/configuration", {"items": [{}, {}]}, id=1),
        client(id=1, result=[None]),
    ) == [
        "fault server: result is null, which this method does not allow",
        'fault server: result.kind is "unchanged", but no previousResultId was given',
        "fault server: result[0].selectionRange is not within its range",
        "fault server: result has edits that overlap at 0:2",
        "fault server: result.data has 3 numbers, but a token takes 5",
        "fault client: result has 1 values for 2 items",
    ]


def test_the_lifecycle_has_an_order():
    initialize, welcome, initialized = hello()
    log = server("window/logMessage", {"type": 3, "message": ""})
    assert found(
        *(log, opening(), initialize, log, push(), CLOSE, welcome, hover(), ANSWER, initialized),
        *(*BYE[:2], opening(), client("exit"), CLOSE),
    ) == [
        "note server: it comes before initialize",
        "fault client: it comes before initialize",
        "fault server: it comes before initialize is answered",
        "fault client: it comes before initialize is answered",
        "fault client: it comes before initialized",
        "fault client: it comes after shutdown",
        "fault client: it comes after exit",
    ]
    refusal = server(id=0, error={"code": 1, "message": "", "data": {"retry": True}})
    assert found(initialize, refusal, *hello(), client("exit")) == [
        "note client: no shutdown came before it"
    ]


def test_a_registration_offers_a_method_until_the_client_hears_of_its_end():
    dynamic = {"hover": {"dynamicRegistration": True}}
    entries = [{"id": "r", "method": "textDocument/hover"}]
    withdrawal = server("client/unregisterCapability", {"unregisterations": entries}, id=8)
    pieces = [*hello({}, textDocument=dynamic), *register("textDocument/hover"), hover(), ANSWER]
    pieces += [withdrawal, hover(), ANSWER, ack(8)]
    assert found(*pieces) == []
    assert found(*pieces, hover(), ANSWER) == [
        "fault client: the server did not offer it: hoverProvider is not set"
    ]


def test_texts_are_sent_and_counted_as_was_agreed():
    offers = {"textDocumentSync": 1, "positionEncoding": "utf-8"}
    pieces = opening(), change(2, {"range": span(0, 4, 8), "text": ""})
    assert found(*hello(offers), *pieces) == [
        'fault server: the client did not offer positions in "utf-8"',
        "fault client: it changes a range, but the server asked for whole texts",
    ]
    offers["textDocumentSync"] = 2
    assert found(*hello(offers, general={"positionEncodings": ["utf-8"]}), *pieces) == []


def test_a_crash_leaves_its_request_unanswered_unless_the_client_had_left():
    crash = EXITED, b"7"
    assert found(*hello(), hover(), crash) == [
        "fault server: id 1 is never answered: it exited with status 7"
    ]
    assert found(*hello(), hover(), (CLIENT_LEFT, b""), crash) == [
        "note server: id 1 has no answer yet when the recording ends"
    ]


def test_what_a_recording_cannot_show_is_no_fault():
    assert found(*hello(), hover(), hover(2), server(id=2, result=None)) == [
        "note server: id 1 has no answer yet when the recording ends"
    ]
    assert found(*hello(), change(2, {"text": ""}), CLOSE, role="agent") == []
    newer = {"symbol": {"symbolKind": {"valueSet": [1, 99]}}}
    assert found(*hello(workspace=newer)) == []


def test_no_value_in_any_place_stops_the_check():
    def damaged(value):
        yield from (None, 1, "a", [], [None], {})
        if isinstance(value, dict):
            yield from (value | {k: each} for k, v in value.items() for each in damaged(v))
        elif isinstance(value, list) and value:
            yield from ([each] for each in damaged(value[0]))

    pieces = [*hello(), opening(), *register("textDocument/hover"), hover(), ANSWER]
    pieces += [change(2, {"range": span(0, 0, 1), "text": ""}), push(problem("a"), version=2)]
    faulty = 0
    for index, (stream, data) in enumerate(pieces):
        for body in damaged(json.loads(data.partition(b"\r\n\r\n")[2])):
            faulty += bool(found(*pieces[:index], (stream, frame(body)), *pieces[index + 1 :]))
    assert faulty > 400


def test_the_command_names_event_side_and_method_and_exits_by_the_worst(ws):
    def cassette(name, entries):
        write_cassette(ws.root / name, Header(FORMAT), entries)
        return name

    null = STDIN, frame({"jsonrpc": "2.0", "id": 99, "method": "shutdown", "params": None})
    noted = cassette("noted.jsonl", tape(*hello(), null, *BYE[1:]))
    faulty = cassette("faulty.jsonl", tape(*hello(), hover(), hover(2), *BYE))
    lossy = cassette("lossy.jsonl", [*tape(*hello()), Entry(6, 0, Gap(2, "a full disk"))])

    linted = ws.run("lint", noted)
    assert (linted.returncode, linted.stdout.splitlines()) == (
        0,
        [
            "#6 note of the client: shutdown: params is null, where it should be an object or "
            "left out",
            "noted.jsonl: 0 faults, 1 note",
        ],
    )
    linted = ws.run("lint", faulty)
    assert (linted.returncode, linted.stdout.splitlines()[0]) == (
        1,
        "#6 fault of the server: textDocument/hover: id 1 is never answered (also at #7)",
    )
    linted = ws.run("lint", lossy, faulty, "--json")
    unreadable, report = json.loads(linted.stdout)
    assert (linted.returncode, unreadable["outcome"], report["faults"]) == (3, "unreadable", 2)
    assert report["findings"][1] == {
        "event": 7,
        "method": "textDocument/hover",
        "side": "server",
        "level": "fault",
        "rule": "id",
        "message": "id 2 is never answered",
        "server": "s",
    }


def test_the_faults_in_the_cassettes_of_real_servers_are_the_known_ones():
    faults = {
        (each.side, each.method, each.rule)
        for name, path in REAL.items()
        if name.startswith("language-")
        for each in lint(Cassette(path))
        if each.level == "fault"
    }
    assert ("server", "textDocument/diagnostic", "shape") in faults  # gopls sends `"kind": ""`.
    assert faults <= {
        ("server", "textDocument/diagnostic", "shape"),
        ("server", "workspace/diagnostic/refresh", "offer"),
        ("server", "client/registerCapability", "offer"),
        ("server", "language/status", "lifecycle"),  # jdtls, before it has answered `initialize`.
        ("server", "window/workDoneProgress/create", "lifecycle"),
        ("server", "textDocument/codeAction", "range"),
    }
    assert lint(Cassette(CALC)) == []


def test_a_document_change_is_held_against_the_text_unless_an_earlier_one_changed_that():
    def renaming(*changes):
        rename = asked("rename", {"documentChanges": changes}, position=at(0, 0), newName="b")
        return found(*hello({"textDocumentSync": 2, "renameProvider": True}), opening(), *rename)

    def editing(line):
        edits = [{"range": span(line, 0, 1), "newText": "\n" * 9}]
        return {"textDocument": {"uri": URI, "version": 1}, "edits": edits}

    assert renaming(editing(8)) == [
        "fault server: result.documentChanges[0].edits[0].range is at 8:0, but the last line is 2"
    ]
    moved = {"kind": "rename", "oldUri": f"{URI}.old", "newUri": URI}
    assert renaming(editing(0), editing(8)) == renaming(moved, editing(8)) == []
