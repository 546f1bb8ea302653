"""`serve` says only what was true, to whichever client asks, and however its start is timed."""

import pytest
from msgspec.structs import replace

from lsptape.replay.errors import UsageError
from lsptape.replay.testing.faults import Faults
from lsptape.replay.testing.locator import parse_maps
from lsptape.replay.testing.matching import argument_distance
from tests.cassette.served import Served, complaint, exported
from tests.cassette.shelf import Traffic, problem, span

HOVER, PUSH = "textDocument/hover", "textDocument/publishDiagnostics"


@pytest.fixture
def served(tmp_path):
    return lambda *traffics, **options: Served(exported(tmp_path, *traffics), **options)


def hovering(text, answer, path="a.txt", **options):
    traffic = Traffic(**options)
    traffic.open(path, text)
    traffic.hover(path)
    traffic.reply({"contents": answer})
    return traffic


def result(answers):
    return answers[-1]["result"]


class Timed:
    """Traffic in which each event comes a second after the last."""

    def __init__(self, traffic):
        self.tape = [replace(entry, at=float(entry.seq)) for entry in traffic.tape]


def test_a_changed_text_is_blamed_on_its_line_and_not_on_another_file(served):
    traffic = Traffic()
    traffic.open("a.txt", "x" * 200 + "same")
    traffic.open("b.txt", "x" * 200 + "old")
    (notice,) = served(traffic).open("b.txt", "x" * 200 + "new")
    assert 'but line 1 of b.txt is "…xxx' in notice["params"]["message"]
    assert 'xnew", and was "…' in notice["params"]["message"]


def test_the_reply_to_a_cancelled_request_answers_no_other(served):
    traffic = Traffic()
    traffic.hover("a.txt")
    traffic.notify("$/cancelRequest", id=traffic.last_id)
    traffic.reply(None)

    cancelling = served(traffic)
    assert cancelling.hover("a.txt") == []
    assert cancelling.notify("$/cancelRequest", id=cancelling.last_id)[0]["error"]["code"] == -32800
    assert cancelling.wait(60) == cancelling.misses == []

    waiting = served(traffic)
    assert waiting.hover("a.txt") == []
    assert complaint(waiting.wait(60)).endswith("as the recorded client cancelled it")


def test_a_result_that_crossed_its_cancel_comes_after_that_cancel_again(served):
    traffic, full = Traffic(), {"kind": "full", "resultId": "1", "items": [problem("shown")]}
    for reply in full, {"kind": "unchanged", "resultId": "1"}, full | {"items": []}:
        traffic.ask("diagnostic", "a.txt", previousResultId="1")
        traffic.notify("$/cancelRequest", id=traffic.last_id)
        traffic.reply(reply)

    client = served(traffic)
    for _ in range(2):
        assert client.ask("diagnostic", "a.txt") == []
        late = client.notify("$/cancelRequest", id=client.last_id)
        assert late == [{"jsonrpc": "2.0", "id": client.last_id, "result": full}]
    client.ask("diagnostic", "a.txt")  # Its result belies the first, whose id it has.
    assert client.notify("$/cancelRequest", id=client.last_id)[0]["error"]["code"] == -32800
    assert client.wait(60) == client.misses == []

    waiting = served(traffic)
    assert waiting.ask("diagnostic", "a.txt") == []
    assert complaint(waiting.wait(60)).endswith("as the recorded client cancelled it")


def test_a_cancelled_request_and_its_repeat_both_get_the_one_answer(served):
    traffic = Traffic()
    traffic.hover("a.txt")
    traffic.notify("$/cancelRequest", id=traffic.last_id)
    traffic.hover("a.txt")
    traffic.reply("late")
    client = served(traffic)
    assert [result(client.hover("a.txt")) for _ in range(2)] == ["late", "late"]
    assert "used up" in complaint(client.hover("a.txt"))


@pytest.mark.parametrize("tail", ["a.py@7", "a%40b.py", "a.py?v=1&w=%7e#L2", "é/../b/", "a.py:3"])
def test_an_opaque_string_comes_back_byte_for_byte(served, tail):
    traffic = Traffic()
    traffic.open("a.txt", "", version=1)
    traffic.request("x/make")
    opaque = {"id": f"{traffic.uri('')}/{tail}", "uri": traffic.uri("a.txt"), "version": 1}
    traffic.reply({"data": opaque})
    traffic.request("x/resolve", data=opaque)
    traffic.reply("resolved")

    client = served(traffic)
    client.open("a.txt", "", version=9)
    data = result(client.request("x/make"))["data"]
    assert data == {"id": f"{client.uri('')}/{tail}", "uri": client.uri("a.txt"), "version": 1}
    assert result(client.request("x/resolve", data=data)) == "resolved"


def test_unchanged_goes_only_to_a_client_that_holds_that_report(served):
    traffic, full = Traffic(), {"kind": "full", "resultId": "1", "items": [problem("kept")]}
    traffic.ask("diagnostic", "a.txt")
    traffic.reply(full)
    traffic.ask("diagnostic", "a.txt", previousResultId="1")
    traffic.reply({"kind": "unchanged", "resultId": "2"})

    for previous, kind in ("1", "unchanged"), (None, "full"), ("other", "full"):
        client = served(traffic)
        assert result(client.ask("diagnostic", "a.txt")) == full
        second = result(client.ask("diagnostic", "a.txt", previousResultId=previous))
        assert second == {"kind": kind, "resultId": "2"} | (
            {} if previous == "1" else {"items": full["items"]}
        )


def test_unchanged_does_not_stand_for_the_empty_reply_to_a_cancelled_pull(served):
    traffic, full = Traffic(), {"kind": "full", "resultId": "1", "items": [problem("kept")]}
    traffic.ask("diagnostic", "a.txt")
    traffic.reply(full)
    traffic.ask("diagnostic", "a.txt")
    traffic.notify("$/cancelRequest", id=traffic.last_id)
    traffic.reply(full | {"items": []})
    traffic.ask("diagnostic", "a.txt", previousResultId="1")
    traffic.reply({"kind": "unchanged", "resultId": "1"})

    client = served(traffic)
    assert [result(client.ask("diagnostic", "a.txt")) for _ in range(3)] == [full] * 3


def test_a_workspace_report_is_whole_for_a_client_that_holds_nothing(served):
    def report(client, path, **fields):
        return {"uri": client.uri(path), "version": None, "kind": "full", **fields}

    traffic = Traffic()
    traffic.request("workspace/diagnostic", previousResultIds=[])
    traffic.reply({"items": [report(traffic, "a.txt", resultId="1", items=[problem("kept")])]})
    held = [{"uri": traffic.uri("a.txt"), "value": "1"}]
    traffic.request("workspace/diagnostic", previousResultIds=held)
    traffic.reply({"items": []})

    client = served(traffic)
    client.request("workspace/diagnostic", previousResultIds=[])
    again = result(client.request("workspace/diagnostic", previousResultIds=[]))
    assert again == {"items": [report(client, "a.txt", items=[problem("kept")])]}


def test_a_token_delta_goes_only_to_a_client_that_holds_its_base(served):
    traffic, delta = (
        Traffic(),
        {"resultId": "2", "edits": [{"start": 1, "deleteCount": 1, "data": [7, 8]}]},
    )
    traffic.open("a.txt", "one")
    traffic.ask("semanticTokens/full", "a.txt")
    traffic.reply({"resultId": "1", "data": [1, 2, 3]})
    traffic.change("a.txt", 2, "two")
    traffic.ask("semanticTokens/full/delta", "a.txt", previousResultId="1")
    traffic.reply(delta)

    late = served(traffic)
    late.open("a.txt", "two")
    assert result(late.ask("semanticTokens/full", "a.txt")) == {
        "resultId": "2",
        "data": [1, 7, 8, 3],
    }
    same = served(traffic)
    (
        same.open("a.txt", "one"),
        same.ask("semanticTokens/full", "a.txt"),
        same.change("a.txt", 2, "two"),
    )
    assert result(same.ask("semanticTokens/full/delta", "a.txt", previousResultId="1")) == delta


def test_partial_results_are_joined_for_a_client_that_gave_no_token(served):
    traffic = Traffic()
    traffic.request("workspace/symbol", query="q", partialResultToken="theirs")
    for part in [1], [2]:
        traffic.server(method="$/progress", params={"token": "theirs", "value": part})
    traffic.reply([])

    (whole,) = served(traffic).request("workspace/symbol", query="q")
    assert whole["result"] == [1, 2]
    *parts, rest = served(traffic).request("workspace/symbol", query="q", partialResultToken=5)
    assert [part["params"] for part in parts] == [{"token": 5, "value": [n]} for n in (1, 2)]
    assert rest["result"] == []


@pytest.mark.parametrize(("then", "now"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_a_checkout_with_other_line_endings_is_served_and_edited_in_its_own(served, then, now):
    traffic = Traffic()
    traffic.open("a.txt", f"one{then}two{then}")
    traffic.ask("formatting", "a.txt")
    traffic.reply([{"range": span(0, 0, 0), "newText": f"zero{then}"}])
    client = served(traffic)
    assert client.open("a.txt", f"\ufeffone{now}two{now}") == []
    assert result(client.ask("formatting", "a.txt"))[0]["newText"] == f"zero{now}"


@pytest.mark.parametrize(
    ("name", "recorded", "here", "below"),
    [
        ("python-stdlib", "/opt/py/lib/python3.9", "lib/python3.13", "json/only here.py"),
        ("python-packages", "/home/alice/site-packages", "lib/python3/dist-packages", "pkg/a.py"),
        ("node-modules", "/usr/lib/node_modules", "lib/node_modules", "typescript/lib/only.d.ts"),
        ("go-modules", "/home/alice/go/pkg/mod", "pkg/mod", "example.com/m@v1.0.0/a.go"),
    ],
)  # fmt: skip
def test_a_library_is_found_again_or_mapped_and_may_have_another_text(
    served, tmp_path, name, recorded, here, below
):
    traffic = Traffic()
    traffic.ask("definition", "a.txt")
    traffic.reply({"uri": traffic.uri(f"{recorded}/{below}")})
    traffic.open(f"{recorded}/{below}", "as it was there")
    traffic.hover(f"{recorded}/{below}")
    traffic.reply("in the library")
    for folder in tmp_path / "prefix" / here, tmp_path / "mapped":
        (folder / below).parent.mkdir(parents=True)
        (folder / below).touch()

    maps = parse_maps([f"{name}={tmp_path}/mapped"])
    for given, folder in ({}, tmp_path / "prefix" / here), (maps, tmp_path / "mapped"):
        client = served(traffic, env={"VIRTUAL_ENV": f"{tmp_path}/prefix"}, maps=given)
        assert result(client.ask("definition", "a.txt")) == {"uri": client.uri(f"{folder}/{below}")}
        client.open(f"{folder}/{below}", "as it is here")
        assert result(client.hover(f"{folder}/{below}")) == "in the library"
        assert client.stderr == []


def test_a_library_that_is_not_here_is_named_and_a_private_folder_is_not(served):
    traffic = Traffic()
    traffic.ask("definition", "a.txt")
    traffic.reply(
        [
            traffic.uri("/usr/lib/node_modules/absent/a.ts"),
            traffic.uri("/home/alice/go/src/secret/a.go"),
        ]
    )
    client = served(traffic)
    found = result(client.ask("definition", "a.txt"))
    assert found == ["file:///external/node-modules/absent/a.ts", "file:///external/1/a.go"]
    assert client.stderr[0].endswith("see --map node-modules=FOLDER") and not client.misses
    with pytest.raises(UsageError, match="one of node-modules"):
        parse_maps(["stdlib=/"])


def test_a_second_workspace_folder_moves_to_the_clients(served):
    def folders(*uris):
        return {"workspaceFolders": [{"uri": uri} for uri in uris]}

    traffic = Traffic(**folders("file:///home/alice/project", "file:///home/alice/shared"))
    traffic.ask("definition", "a.txt")
    traffic.reply("file:///home/alice/shared/deep/a.txt")
    client = served(traffic, root="/a", initialize=folders("file:///a", "file:///b"))
    assert result(client.ask("definition", "a.txt")) == "file:///b/deep/a.txt"


def test_a_start_is_served_from_whichever_recordings_asked_the_same(tmp_path):
    quick = Traffic()
    quick.open("b.txt", "two")  # It left before the diagnostics came.
    patient = hovering("two", "second", "b.txt")
    patient.push("b.txt", problem("found"))
    pool = exported(tmp_path, hovering("one", "first"), quick, patient)

    client = Served(pool)
    assert client.open("b.txt", "two")[0]["params"]["diagnostics"] == [problem("found")]
    assert result(client.hover("b.txt")) == {"contents": "second"}
    assert [line.partition(", ")[0] for line in pool.unplayed()] == [
        "never played: the text of a.txt"
    ]
    client.open("a.txt", "one")
    assert result(client.hover("a.txt")) == {"contents": "first"}
    assert client.misses == pool.unplayed() == []


def test_a_file_that_was_closed_early_gets_the_diagnostics_of_a_later_opening(served):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.notify("textDocument/didClose", textDocument={"uri": traffic.uri("a.txt")})
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem("found"))
    assert served(traffic).open("a.txt", "one")[0]["params"]["diagnostics"] == [problem("found")]


def test_a_file_that_only_one_client_has_open_must_have_that_text_on_disk(served, tmp_path):
    closed = Traffic()
    closed.hover("a.txt")
    closed.reply("of the file on disk")
    closed.open("a.txt", "edited"), closed.change("a.txt", 2, "saved")
    (tmp_path / "a.txt").write_text("saved")

    client = served(closed, root=tmp_path, same_client=True)
    client.open("a.txt", "edited")
    assert complaint(client.hover("a.txt")).endswith("a.txt has unsaved changes, and was not open")
    client.change("a.txt", 2, "saved")
    assert result(client.hover("a.txt")) == "of the file on disk"

    client = served(hovering("older", "answer"), root=tmp_path, same_client=True)
    assert 'line 1 of a.txt is "saved", and was "older"' in complaint(client.hover("a.txt"))


def test_keys_may_be_batched_otherwise_but_the_typing_must_end_as_recorded(served):
    traffic = Traffic()
    traffic.open("a.txt", "x = \n")
    traffic.change("a.txt", 2, "x = json\n")

    client = served(traffic)
    client.open("a.txt", "x = \n")
    assert client.change("a.txt", 2, "x = js\n") == client.hover("a.txt") == []
    assert client.change("a.txt", 3, "x = json\n")[0]["error"]["code"] == -32801
    assert client.wait(60) == client.misses == []

    assert client.change("a.txt", 4, "x = jso\n") == []
    assert client.playback.close() and 'is "x = jso", and was "x = json"' in client.misses[0]


def test_other_settings_are_a_miss_for_the_recorded_client_alone(served):
    sources = {"/rustc/<id>": "cc -I/opt/a/include -L/opt/b/lib"}
    traffic = Traffic(initializationOptions={"strict": True, "cache": "/tmp/one/a1"} | sources)
    traffic.notify("workspace/didChangeConfiguration", settings={"level": 1})
    traffic.server(id=1, method="workspace/configuration", params={"items": [{}]})
    traffic.answer(1, [{"level": 1}])

    def misses(strict, told, answered, **options):
        settings = {"strict": strict, "cache": "/tmp/two/b2"} | sources
        client = served(traffic, initialize={"initializationOptions": settings}, **options)
        client.notify("workspace/didChangeConfiguration", settings={"level": told})
        client.answer(1, [{"level": answered}])
        return " ".join(client.misses)

    assert misses(True, 1, 1, same_client=True) == misses(False, 2, 2) == ""
    assert "initializationOptions.strict is false" in misses(False, 1, 1, same_client=True)
    assert "params.settings.level is 2" in misses(True, 2, 1, same_client=True)
    assert "result[0].level is 2" in misses(True, 1, 2, same_client=True)


def test_other_capabilities_are_a_miss_for_the_recorded_client_alone(served):
    def offering(formats, kinds):
        return {"capabilities": {"contentFormat": formats, "valueSet": kinds}}

    traffic = Traffic()
    traffic.tape[2].event.message["params"] |= offering(["markdown", "plaintext"], [1, 2])

    def misses(*offers, **options):
        return " ".join(served(traffic, initialize=offering(*offers), **options).misses)

    assert misses(["markdown", "plaintext"], [2, 1], same_client=True) == misses([], []) == ""
    other = misses(["plaintext", "markdown"], [1, 2], same_client=True)
    assert 'params.capabilities.contentFormat[0] is "plaintext", and was "markdown"' in other


def test_a_files_language_and_what_a_notification_says_of_it_are_compared(served):
    def say(speaker, language, mode):
        document = {"uri": speaker.uri("a.txt")}
        item = document | {"languageId": language, "version": 1, "text": "one"}
        speaker.notify("textDocument/didOpen", textDocument=item)
        speaker.notify("own/focus", textDocument=document, mode=mode)
        return speaker

    def misses(*said, **options):
        starts = (say(Traffic(), language, "a") for language in ("c", "cpp"))
        return " ".join(say(served(*starts, **options), *said).misses)

    assert misses("cpp", "a", same_client=True) == misses("go", "b") == ""
    assert 'its languageId is "go", and was "c"' in misses("go", "a", same_client=True)
    assert 'params.mode is "b", and was "a"' in misses("c", "b", same_client=True)


@pytest.mark.parametrize(
    ("recorded", "live", "is_alike"),
    [
        ("/workspace/hover.py", "/gone/hover.py", True),
        ("/workspace/hover.py", "/gone/rename.py", False),
        ("--log=/external/1/a1.log", "--log /gone/b2.log", True),
        ("--clientProcessId=1", "--clientProcessId=22", True),
        ("-I/external/1/include", "-I/usr/include", True),
        ("--stdio", "--stdio --strict", False),
    ],
)  # fmt: skip
def test_arguments_match_but_for_what_is_new_in_each_run(recorded, live, is_alike):
    assert (argument_distance(recorded.split(), live.split())[0] == 0) == is_alike


def test_a_reply_waits_for_the_clients_answer_and_for_the_reply_that_overtook_it(served):
    traffic = Traffic()
    traffic.request("workspace/executeCommand", command="fix")
    traffic.server(id="edit", method="workspace/applyEdit", params={})
    traffic.answer("edit", {"applied": True})
    traffic.reply("fixed")
    traffic.request("x/slow"), traffic.request("x/quick")
    traffic.reply("quick"), traffic.reply("slow", to=traffic.last_id - 1)

    client = served(Timed(traffic))
    (request,) = client.request("workspace/executeCommand", command="fix")
    assert result(client.answer(request["id"], {"applied": True})) == "fixed"
    assert client.request("x/slow") == []
    assert [reply["result"] for reply in client.request("x/quick")] == ["quick", "slow"]


def test_pace_delay_drop_and_crash(served):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem("found"))
    traffic.hover("a.txt")
    traffic.reply("answer")

    def heard(**faults):
        """The seconds at which the push and the reply come, and the exit status."""
        client = served(Timed(traffic), faults=Faults(**faults))
        client.wait(10)
        said = [
            client.open("a.txt", "one") + client.hover("a.txt"),
            *(client.wait(1) for _ in range(9)),
        ]
        times = {each.get("method"): second for second, some in enumerate(said) for each in some}
        assert client.misses == []
        return times.get(PUSH), times.get(None), client.playback.exit_status

    assert heard() == (0, 0, None)
    assert heard(pace=True) == (1, 1, None)
    assert heard(delay={HOVER: 5}) == (0, 5, None)
    assert heard(pace=True, delay={PUSH: 2}) == (3, 1, None)
    assert heard(drop=[HOVER]) == (0, None, None)
    assert heard(drop=[PUSH]) == (None, 0, None)
    assert heard(crash=[HOVER]) == (0, None, 1)
    assert heard(crash=[PUSH]) == (None, None, 1)
    with pytest.raises(UsageError, match=f"no method is called hover; .*{HOVER}"):
        Faults(drop=["hover"]).check([HOVER])
