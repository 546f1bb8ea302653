"""What the rules would have delivered to an agent behind a proxied client."""

import pytest

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.cassette.proxy_events import with_outputs
from lsptape.replay.model.events import Decided, Offered, Seen
from tests.cassette.shelf import Traffic, at, problem, span


def events(traffic, kind):
    return [entry.event for entry in with_outputs(traffic.tape) if isinstance(entry.event, kind)]


def turns(traffic):
    """The rows of each."""
    offers = [offer for offer in events(traffic, Offered) if offer.channel == "turn"]
    return [[row.strip() for row in offer.text.splitlines()[1:]] for offer in offers]


def test_a_turn_falls_before_each_edit_and_at_the_end():
    traffic = Traffic()
    traffic.open("a.txt", "one\n")
    traffic.push("a.txt", problem("old"), version=1)
    traffic.change("a.txt", 2, "zero\n", span(0, 0, 0))
    traffic.change("a.txt", 3, "two\n", span(2, 0, 0))
    traffic.push("a.txt", problem("overtaken"), version=2)
    traffic.push("a.txt", problem("old", 1), problem("new", 2), version=3)
    traffic.push("never-opened.txt", problem("elsewhere"))
    traffic.notify("textDocument/didClose", textDocument={"uri": traffic.uri("a.txt")})
    traffic.push("a.txt")

    assert turns(traffic) == [
        ["## a.txt", "Error (1:1) [server]: old"],
        [],
        ["## a.txt", "Error (3:1) [server]: new", "Error (2:1) [server]: old (already there)"],
    ]
    stale = [each for each in events(traffic, Decided) if each.verdict == "stale"]
    assert [each.diagnostics[0].message for each in stale] == ["overtaken"]


@pytest.mark.parametrize(("encoding", "width"), [("utf-8", 4), ("utf-16", 2), ("utf-32", 1)])
def test_changes_and_columns_follow_the_agreed_encoding(encoding, width):
    traffic = Traffic(capabilities={"positionEncoding": encoding})
    traffic.open("a.txt", "first\r\n😀 = old\f\rlast")
    traffic.change("a.txt", 2, "new", span(1, width + 3, width + 6))
    traffic.change("a.txt", 3, "!", span(0, 99, 99))
    traffic.change("a.txt", 4, "", {"start": at(2, 1), "end": at(9, 0)})
    traffic.push("a.txt", problem("here", 1, width + 3))

    assert events(traffic, Seen)[-1].text == "first!\r\n😀 = new\f\rl"
    assert turns(traffic)[-1] == ["## a.txt", "Error (2:5) [server]: here"]


def test_a_pull_is_a_check_whether_full_unchanged_cancelled_or_refused():
    traffic = Traffic()
    traffic.open("a.txt", "one\n")
    traffic.ask("diagnostic", "a.txt")
    traffic.reply({"kind": "full", "resultId": "1", "items": [problem("kept")]})
    traffic.change("a.txt", 2, "one\ntwo\n")
    traffic.ask("diagnostic", "a.txt")
    traffic.server(id=traffic.last_id, error={"code": -32800, "message": "cancelled"})
    traffic.ask("diagnostic", "a.txt", previousResultId="1")
    traffic.reply({"kind": "unchanged", "resultId": "1"})
    traffic.change("a.txt", 3, "")
    traffic.ask("diagnostic", "a.txt")
    traffic.server(id=traffic.last_id, error={"code": -32603, "message": "broken"})

    assert turns(traffic)[1:] == [["## a.txt", "Error (1:1) [server]: kept (already there)"], []]
    failures = [each.reason for each in events(traffic, Decided) if each.verdict == "server_failed"]
    assert failures == ["server refused textDocument/diagnostic: broken"]


def test_a_client_outside_the_workspace_exports_under_its_own_root(tmp_path):
    traffic = Traffic(root="/srv/elsewhere", workspace="/home/alice/project")
    traffic.open("a.txt", "one\n")
    traffic.push("a.txt", problem("found"))
    path = tmp_path / "a.jsonl"
    assert export(traffic.tape, path, Machine()).files == ["a.txt"]

    cassette = Cassette(path)
    assert with_outputs(cassette) is cassette
    assert first_difference(cassette) is None
    assert first_difference(cassette, {"max_message": 2}) is not None


def test_the_reply_to_a_cancelled_pull_is_no_result():
    traffic = Traffic()
    traffic.open("a.txt", "one\n")
    traffic.ask("diagnostic", "a.txt")
    traffic.reply({"kind": "full", "items": [problem("real")]})
    traffic.ask("diagnostic", "a.txt")
    traffic.notify("$/cancelRequest", id=traffic.last_id)
    traffic.reply({"kind": "full", "items": []})

    assert turns(traffic) == [["## a.txt", "Error (1:1) [server]: real"]]
