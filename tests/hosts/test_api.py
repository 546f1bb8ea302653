"""The Python API, beginning with the examples in its manual."""

import asyncio
import re
import subprocess
import sys

import pytest

import lsptape
from tests.support.programs import REPOSITORY
from tests.support.workspace import wait_until


def test_the_examples_run(ws):
    manual = (REPOSITORY / "docs/api.md").read_text()
    first, second = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    ws.configure("rules.json", {"edit_timeout_ms": 30_000})
    subprocess.run([sys.executable, "-c", first + second], cwd=ws.root, env=ws.env, check=True)
    assert ws.events("started")[0].host == "api"


@pytest.mark.usefixtures("at_home")
def test_a_session_resumes_by_name_and_survives_bad_calls(ws, caplog):
    ws.script()
    ws.write("src/a.txt", "ERROR first\n")
    with lsptape.Session(ws.root / "src", name="mine") as session:
        assert session.query("hover", "a.txt", 1, 1) == lsptape.Answer("ERROR first", ok=True)
        assert "## src/a.txt" in session.edited(ws.root / "src/a.txt")
        assert not session.call({"operation": 7}).ok
        assert "unknown operation" in session.query("reword").text
        assert session.turn(stopping="please") == ""
        assert "bad request" in caplog.text
    assert lsptape.Verdict.INJECTED in [each.verdict for each in session.why("a.txt", 1)]

    with lsptape.Session(ws.root, name="mine", tools=["sh"], read_only=False) as session:
        assert session.turn() == ""
        session.compacted()
        assert "first" in wait_until(session.turn)

    with pytest.raises(lsptape.LsptapeError, match="not a folder"):
        lsptape.Session(ws.root / "nowhere")


@pytest.mark.usefixtures("at_home")
def test_what_a_cancelled_call_would_have_said_comes_later(ws):
    ws.script()
    ws.configure("rules.json", {"edit_timeout_ms": 60_000})
    ws.write("other.txt", "word\n")
    ws.check("other.txt")
    ws.write("a.txt", "ERROR overdue\n!late\n")
    session = lsptape.AsyncSession(ws.root, name="default")

    async def cancel_an_edit():
        edit = asyncio.create_task(session.edited("a.txt"))
        await asyncio.to_thread(wait_until, lambda: ws.events("edit"))
        edit.cancel()
        await session.query("hover", "other.txt", 1, 1)  # Releases the result.

    asyncio.run(cancel_an_edit())
    assert "overdue" in wait_until(lambda: asyncio.run(session.turn()))
    assert "unconfirmed" in ws.verdicts("a.txt")


@pytest.mark.usefixtures("at_home")
def test_the_model_can_edit_only_if_the_caller_allows_it(ws):
    ws.write("src/calc.py", "def add(a, b):\n    return a + b\n")
    rename = {"operation": "rename", "symbol": "add", "new_name": "plus"}

    session = lsptape.Session(ws.root / "src")
    assert [tool.name for tool in session.tools] == ["lsp"]
    assert session.call(rename).text.startswith("Preview")
    assert "unknown tool" in session.call(rename, "lsp_edit").text
    refused = lsptape.Session(ws.root, read_only=True).apply(**rename)
    assert not refused.ok and "read-only" in refused.text
    assert "def add" in ws.read("src/calc.py")
    assert session.apply("moveFile", "calc.py", new_name="sums.py").ok

    session = lsptape.AsyncSession(ws.root, tools=["read_file"], allow_edits=True)
    assert [tool.name for tool in session.tools] == ["lsp", "lsp_edit"]
    assert asyncio.run(session.call(rename, "lsp_edit")).ok
    assert "def plus" in ws.read("src/sums.py")
