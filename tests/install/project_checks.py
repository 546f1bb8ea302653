"""The tests of a project that pins pygls 1 and mcp 1. `.ci/check-install` runs them in a copy."""

import asyncio
from pathlib import Path

from pygls.client import JsonRPCClient

import lsptape
import recorder
import replay

TEXT = "def double(n: int) -> int:\n    return 2 * n\n"


def test_its_own_modules_are_the_ones_imported():
    assert replay.OWNER == recorder.OWNER == "project"


def test_the_api_reports_an_error():
    with lsptape.Session(".") as session:
        Path("sums.py").write_text(TEXT)
        assert "def double(" in session.query("hover", "sums.py", symbol="double").text
        Path("sums.py").write_text(TEXT + 'double("two")\n')
        assert "Error (3:8)" in session.edited("sums.py")
        assert "injected" in [decision.verdict for decision in session.why("sums.py", 3)]


def test_a_cassette_replays(lsptape_replay):
    assert "injected" in lsptape_replay("shop.jsonl").verdicts("cart.ts")


def test_a_client_is_recorded_and_then_served(lsptape_server, tmp_path):
    assert "def double(" in asyncio.run(hover(lsptape_server(["ty", "server"]), tmp_path))


async def hover(command, root):
    """Uses the untyped client: pygls 1's types reject ty's capabilities."""
    (root / "sums.py").write_text(TEXT)
    client, file = JsonRPCClient(), {"uri": (root / "sums.py").as_uri()}
    await client.start_io(*map(str, command), cwd=root)
    ask, tell = client.protocol.send_request_async, client.protocol.notify
    await ask("initialize", {"capabilities": {}, "rootUri": root.as_uri()})
    tell("initialized", {})
    opened = file | {"languageId": "python", "version": 1, "text": TEXT}
    tell("textDocument/didOpen", {"textDocument": opened})
    place = {"textDocument": file, "position": {"line": 0, "character": 4}}
    answer = await ask("textDocument/hover", place)
    await client.stop()
    return answer.contents.value
