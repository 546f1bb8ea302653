"""`serve`: which recording answers what, and what is said when none does."""

import subprocess
from urllib.parse import quote

import pytest

from lsptape.recorder.proxy.tap import CLIENT_LEFT, EXITED, SERVER_LEFT
from lsptape.replay.errors import UsageError
from lsptape.replay.model.events import Entry, ServerStarted
from lsptape.replay.protocol.framing import FrameReader, frame
from lsptape.replay.testing.recording import read_recordings
from tests.cassette.served import ELSEWHERE, Served, complaint, exported
from tests.cassette.shelf import CALC, Speaker, Traffic, at, problem, span
from tests.support.programs import LSPTAPE


@pytest.fixture
def served(tmp_path):
    return lambda traffic, **options: Served(exported(tmp_path, traffic), **options)


@pytest.fixture
def hovers():
    traffic = Traffic()
    traffic.open("a.txt", "one\n")
    traffic.hover("a.txt")
    traffic.reply({"contents": "before"})
    traffic.change("a.txt", 2, "two", span(0, 0, 3))
    traffic.hover("a.txt")
    traffic.reply({"contents": "after"})
    return traffic


def test_the_same_hover_before_and_after_an_edit_gets_its_own_answer_in_any_order(served, hovers):
    client = served(hovers)
    client.open("a.txt", "two\n")
    assert client.hover("a.txt") == [{"jsonrpc": "2.0", "id": 701, "result": {"contents": "after"}}]
    client.change("a.txt", 2, "one\n")
    assert client.hover("a.txt")[0]["result"] == {"contents": "before"}
    assert client.misses == []


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_answer_is_from_the_clients_side_of_another_files_edit(served, is_edited):
    traffic = Traffic()
    traffic.open("a.txt", "a")
    traffic.hover("a.txt")
    traffic.reply({"contents": "before"})
    traffic.open("b.txt", "edited")
    traffic.hover("a.txt")
    traffic.reply({"contents": "after"})

    client = served(traffic)
    client.open("a.txt", "a")
    if is_edited:
        client.open("b.txt", "edited")
    answers = [client.hover("a.txt")[0]["result"]["contents"] for _ in range(2)]
    assert answers == ["after" if is_edited else "before"] * 2


def test_an_edit_that_is_undone_gets_the_pushes_of_the_undoing(served):
    traffic = Traffic()
    traffic.open("a.txt", "a")
    traffic.push("a.txt")
    traffic.open("b.txt", "sound")
    traffic.change("b.txt", 2, "broken")
    traffic.push("a.txt", problem("broken by b"))
    traffic.change("b.txt", 3, "sound")
    traffic.push("a.txt")
    traffic.open("c.txt", "c")

    client = served(traffic)
    client.open("a.txt", "a")
    assert client.open("b.txt", "broken")[0]["params"]["diagnostics"] == [problem("broken by b")]
    client.open("c.txt", "c")  # So the order does not tell which "sound" is meant.
    assert [push["params"]["diagnostics"] for push in client.change("b.txt", 2, "sound")] == [[]]


@pytest.mark.parametrize("times", [1, 2])
def test_a_uri_that_is_encoded_inside_another_has_the_clients_folder(served, times):
    def embedded(uri):
        for _ in range(times):
            uri = quote(uri, safe="")
        return f"embedded://tsx/{uri}"

    traffic = Traffic()
    traffic.request("own/find")
    traffic.reply(embedded(traffic.uri("a.txt")))
    traffic.request("own/resolve", data=embedded(traffic.uri("a.txt")))
    traffic.reply("resolved")

    client = served(traffic)
    found = client.request("own/find")[0]["result"]
    assert found == embedded(client.uri("a.txt"))
    assert client.request("own/resolve", data=found)[0]["result"] == "resolved"


def test_a_miss_says_used_up_or_names_the_nearest_and_what_differs(served, hovers):
    client = served(hovers)
    client.open("a.txt", "one\n")
    client.hover("a.txt")
    assert "used up" in complaint(client.hover("a.txt"))
    moved = complaint(client.hover("a.txt", 0, 2))
    assert "the nearest is event #" in moved
    assert moved.endswith("but params.position.character is 2, and was 0")
    assert "were: textDocument/hover" in complaint(client.ask("rename", "a.txt"))

    (notice,) = client.change("a.txt", 2, "three\n")
    assert notice["params"]["message"].endswith('line 1 of a.txt is "three", and was "one"')
    assert 'line 1 of a.txt is "three"' in complaint(client.hover("a.txt"))
    assert len(client.misses) == 5
    assert client.request("shutdown")[0]["result"] is None


def test_repeat_gives_an_answer_again(served, hovers):
    client = served(hovers, repeat=True)
    client.open("a.txt", "one\n")
    assert [client.hover("a.txt")[0]["result"]["contents"] for _ in range(3)] == ["before"] * 3


def test_pushes_follow_their_own_file_with_the_clients_paths_and_versions(served):
    traffic = Traffic()
    traffic.open("a.txt", "a")
    traffic.open("b.txt", "b")
    traffic.hover("b.txt")
    traffic.push("a.txt", problem(f"see {traffic.root}/b.txt"), version=1)
    traffic.push("b.txt", version=1)
    traffic.change("b.txt", 2, "bb")
    traffic.push("a.txt", problem("broken by b"), version=1)

    client = served(traffic)
    (push,) = client.open("a.txt", "a", version=40)
    diagnostics = [problem(f"see {ELSEWHERE}/b.txt")]
    assert push["params"] == {"uri": client.uri("a.txt"), "diagnostics": diagnostics, "version": 40}
    assert [each["params"]["diagnostics"] for each in client.open("b.txt", "b")] == [[]]
    assert client.change("b.txt", 2, "bb")[0]["params"]["diagnostics"] == [problem("broken by b")]
    assert client.change("b.txt", 3, "b") and client.hover("b.txt") == []
    assert "never answered" in complaint(client.wait(60))


def test_a_servers_request_and_progress_come_before_the_reply_that_they_led_to(served):
    traffic = Traffic()
    traffic.request("workspace/executeCommand", command="fix", workDoneToken="theirs")
    traffic.server(method="$/progress", params={"token": "theirs", "value": {"kind": "end"}})
    edit = {"changes": {traffic.uri("a.txt"): [{"range": span(0, 0, 0), "newText": "/workspace"}]}}
    traffic.server(id=traffic.last_id, method="workspace/applyEdit", params={"edit": edit})
    traffic.reply(None)

    client = served(traffic)
    progress, request, reply = client.request(
        "workspace/executeCommand", command="fix", workDoneToken=9
    )
    assert progress["params"]["token"] == 9
    assert request["params"]["edit"]["changes"][client.uri("a.txt")][0]["newText"] == "/workspace"
    assert reply == {"jsonrpc": "2.0", "id": client.last_id, "result": None}


def test_a_refresh_that_crossed_a_reply_comes_once_and_holds_nothing_up(served):
    traffic = Traffic()
    traffic.hover("a.txt")
    traffic.server(id="again", method="workspace/diagnostic/refresh")
    traffic.reply({"contents": "sum"})
    traffic.answer("again", None)

    client = served(traffic, repeat=True)
    refresh, reply = client.hover("a.txt")
    assert (refresh["id"], reply["result"]) == ("again", {"contents": "sum"})
    assert [each["result"] for each in client.hover("a.txt")] == [{"contents": "sum"}]


def test_a_project_below_the_workspace_moves_to_the_clients_root(served):
    traffic = Traffic(root="/home/alice/repo/api", workspace="/home/alice/repo")
    traffic.ask("definition", "a.txt")
    traffic.reply([{"uri": traffic.uri("b.txt")}])
    client = served(traffic)
    assert client.ask("definition", "a.txt")[0]["result"] == [{"uri": client.uri("b.txt")}]


def test_an_answer_is_preferred_to_a_cancellation(served):
    traffic = Traffic()
    traffic.hover("a.txt")
    traffic.server(id=traffic.last_id, error={"code": -32800, "message": "cancelled"})
    traffic.hover("a.txt")
    traffic.reply({"contents": "at last"})
    assert served(traffic).hover("a.txt")[0]["result"] == {"contents": "at last"}


def test_a_client_whose_file_holds_the_real_secret_still_matches(served):
    text = "key = ghp_" + "a1B2" * 9
    traffic = Traffic()
    traffic.open("a.txt", text)
    traffic.hover("a.txt")
    traffic.reply({"contents": text})
    client = served(traffic)
    assert client.open("a.txt", text) == []
    assert client.hover("a.txt")[0]["result"]["contents"].startswith("key = MASKED1x")


@pytest.mark.parametrize(
    ("first_to_leave", "status", "played"),
    [
        (SERVER_LEFT, 7, 7),
        (SERVER_LEFT, -11, 139),
        (CLIENT_LEFT, 7, None),
        (SERVER_LEFT, -15, None),
    ],
)
def test_a_crash_is_played_but_no_exit_that_the_client_caused(
    served, hovers, first_to_leave, status, played
):
    hovers.carry(first_to_leave, b"")
    hovers.carry(CLIENT_LEFT, b"")
    hovers.carry(EXITED, b"%d" % status)
    client = served(hovers)
    client.open("a.txt", "two\n")
    assert client.hover("a.txt")[0]["result"] == {"contents": "after"}
    assert client.playback.exit_status == played


def test_one_of_several_servers_must_be_named(hovers):
    tape = [*hovers.tape, Entry(99, 0, ServerStarted("linter", []))]
    with pytest.raises(UsageError, match="--server: linter, server"):
        read_recordings(tape)
    assert read_recordings(tape, "linter")[0].exchanges == []


def test_the_command_serves_an_agents_cassette_to_any_client(tmp_path):
    said = []
    client = Speaker(said.append, tmp_path / "é")
    client.initialize()
    client.open("calc.ts", (CALC.parent / "workspace/calc.ts").read_text())
    client.ask("references", "calc.ts", position=at(0, 16), context={"includeDeclaration": True})
    client.request("shutdown")
    client.notify("exit")
    stream = b"Content-Length: 1\r\n\r\n{" + b"".join(map(frame, said))

    done = subprocess.run([LSPTAPE, "serve", CALC], input=stream, capture_output=True, env={})
    assert (done.returncode, done.stderr) == (0, b"")
    replies = {m["id"]: m for m in FrameReader().feed(done.stdout) if "method" not in m}
    assert replies[None]["error"]["code"] == -32700
    assert [place["uri"] for place in replies[2]["result"]] == [client.uri("calc.ts")] * 3


def test_a_client_that_names_no_root_is_served_in_the_current_folder(served, hovers):
    client = served(hovers, initialize={"rootUri": None})
    client.open("a.txt", "one\n")
    assert client.hover("a.txt")[-1]["result"] == {"contents": "before"}
