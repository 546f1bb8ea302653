"""`lsptape mcp`, through the official client and as bytes on its pipes."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

import anyio
from mcp import Client, StdioServerParameters

from tests.hosts.events import Hooks
from tests.support.programs import LSPTAPE


class Wire:
    def __init__(self, process):
        self._process, self._ids = process, count()

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self._process.stdin, flush=True)

    def receive(self):
        return json.loads(self._process.stdout.readline())

    def ask(self, method, **params):
        self.send({"id": next(self._ids), "method": method, "params": params})
        return self.receive()["result"]

    def call(self, arguments, **params):
        return self.ask("tools/call", name="lsp", arguments=arguments, **params)["content"][0][
            "text"
        ]


@contextmanager
def serving(ws, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([LSPTAPE, "mcp"], cwd=ws.root, env=ws.env | (env or {}), **pipes) as mcp:
        wire, client = Wire(mcp), {"name": "test", "version": "1"}
        wire.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        wire.send({"method": "notifications/initialized"})
        yield wire
    assert mcp.returncode == 0


def test_the_official_client_navigates_and_is_told_what_it_got_wrong(ws):
    ws.write("calc.py", "def add(a, b):\n    return a + b\n\n\nadd(1, missing)\n")
    env = ws.env | {"CLAUDE_CODE_SESSION_ID": "one"}
    server = StdioServerParameters(command=LSPTAPE, args=["mcp"], cwd=ws.root, env=env)

    async def converse():
        async with Client(server) as client:

            async def call(tool="lsp", **arguments):
                result = await client.call_tool(tool, arguments)
                return result.is_error, result.content[0].text

            (tool,) = (await client.list_tools()).tools
            assert tool.name == "lsp" and tool.annotations.read_only_hint
            place = {"file_path": "calc.py", "line": "1", "symbol": "add", "query": ""}
            assert await call(operation="references", **place) == (
                False,
                "calc.py:1:5\ncalc.py:5:1",
            )
            assert "missing" in (await call(operation="diagnostics", file_path="calc.py"))[1]
            for cause, arguments in {
                "unknown operation": {"operation": "rename"},
                "`operation`": {},
                "$.line": {"operation": "hover", "line": "first"},
                "unknown tool": {"tool": "grep"},
                "nowhere.py": {"operation": "documentSymbol", "file_path": "nowhere.py"},
            }.items():
                failed, text = await call(**arguments)
                assert failed and cause in text

    anyio.run(converse)
    assert ws.verdicts("calc.py", "one").count("injected") == 1
    assert ws.turn(session="one") == ""


def test_a_call_goes_on_the_tape_of_whoever_made_it(ws):
    ws.script()
    ws.write("a.txt", "word\n")
    hover = {"operation": "hover", "file_path": "a.txt", "line": 1, "character": 1}

    def callers(session):
        return [(query.agent, query.read_only) for query in ws.events("query", session)]

    with serving(ws) as mcp:
        assert len(json.dumps(mcp.ask("tools/list"))) <= 2500
        assert mcp.call(hover, _meta={"threadId": "no hooks"}) == "word"
        assert callers("no hooks") == [("", False)]

        codex = Hooks(ws, "codex")
        codex("PreToolUse", "mcp__lsptape__lsp", hover, agent_id="helper")
        codex("PreToolUse", "mcp__lsptape__lsp", hover, permission_mode="plan")
        mcp.call(hover, _meta={"threadId": "helper"})
        mcp.call(hover, _meta={"threadId": "one"})
        assert callers("one") == [("helper", False), ("", True)]

        first, second = (Hooks(ws, "gemini", session_id=name) for name in ("first", "second"))
        first("SessionStart")
        second("SessionStart")
        first("BeforeTool", "mcp_lsptape_lsp", hover)
        mcp.call(hover)
        assert (len(callers("first")), len(callers("second"))) == (1, 0)
        mcp.call(hover)
        assert (len(callers("first")), len(callers("second"))) == (1, 1)
        second("SessionEnd")
        mcp.call(hover)
        assert len(callers("default")) == 1


def test_the_tool_is_listed_only_while_a_server_is_registered(ws):
    absent = {"command": "absent", "extensionToLanguage": {".py": "python"}}
    ws.configure("lsp.json", {"python": absent})
    with serving(ws) as mcp:
        assert mcp.ask("tools/list")["tools"] == []
        ws.script()
        assert mcp.receive()["method"] == "notifications/tools/list_changed"
        assert [tool["name"] for tool in mcp.ask("tools/list")["tools"]] == ["lsp"]
