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

    def call(self, arguments, name="lsp", **params):
        return self.ask("tools/call", name=name, arguments=arguments, **params)["content"][0][
            "text"
        ]


@contextmanager
def serving(ws, *options, env=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [LSPTAPE, "mcp", *options], cwd=ws.root, env=ws.env | (env or {}), **pipes
    ) as mcp:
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

            tools = (await client.list_tools()).tools
            assert {t.name: t.annotations.read_only_hint for t in tools} == {
                "lsp": True,
                "lsp_edit": False,
            }
            place = {"file_path": "calc.py", "line": "1", "symbol": "add", "query": ""}
            assert await call(operation="references", **place) == (
                False,
                "calc.py:1:5: def add(a, b):\ncalc.py:5:1: add(1, missing)",
            )
            assert "missing" in (await call(operation="diagnostics", file_path="calc.py"))[1]
            for cause, arguments in {
                "unknown operation": {"operation": "reword"},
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
        assert len(json.dumps(mcp.ask("tools/list"))) <= 3500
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
        assert [tool["name"] for tool in mcp.ask("tools/list")["tools"]] == ["lsp", "lsp_edit"]


def test_lsp_edit_writes_only_what_a_hook_announced_outside_plan_mode(ws):
    ws.write("calc.py", text := "def add(a, b):\n    return a + b\n")
    rename = {"operation": "rename", "symbol": "add", "new_name": "plus"}
    claude = Hooks(ws, "claude")

    with serving(ws, "--host", "claude") as mcp:
        assert mcp.call(rename | {"applies": True}).startswith("Preview of 1 edit")
        claude("PreToolUse", "mcp__lsptape__lsp", rename)
        assert "run `lsptape init claude` again" in mcp.call(rename, "lsp_edit")
        claude("PreToolUse", "mcp__lsptape__lsp_edit", rename, permission_mode="plan")
        assert "read-only" in mcp.call(rename, "lsp_edit")
        assert ws.read("calc.py") == text
        claude("PreToolUse", "mcp__lsptape__lsp_edit", rename)
        assert mcp.call(rename, "lsp_edit") == "Made 1 edit in calc.py."
    assert [edit.paths for edit in ws.events("edit", "one")] == [["calc.py"]]

    with serving(ws) as mcp:  # A client that is none of the hosts has no hooks to wait for.
        move = {"operation": "moveFile", "file_path": "calc.py", "new_name": "sums.py"}
        assert mcp.call(move, "lsp_edit") == "Moved calc.py to sums.py."
    assert ws.read("sums.py") == text.replace("add", "plus")
