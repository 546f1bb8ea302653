"""`lsptape hook`, as each host calls it, on the scripted server."""

import json
import os
import subprocess

import pytest

from tests.hosts.events import Hooks, write
from tests.support.programs import LSPTAPE
from tests.support.workspace import wait_until


def test_a_claude_session(warm):
    ws, claude = warm, Hooks(warm, "claude")
    ws.write("a.txt", "ERROR old\n")
    file = {"file_path": str(ws.root / "a.txt")}
    assert claude("SessionStart") == claude("PostToolUse", "Read", file) == ""
    wait_until(lambda: ws.events("checked", "one"))
    assert claude("PostToolBatch") == ""

    block = write(ws, claude, "a.txt", "ERROR old\nERROR new\n")
    assert block.index("new") < block.index("old (already there)")
    assert claude("PostToolBatch") == ""
    assert claude("Stop").endswith("Error (2:1) [scripted]: new")
    assert claude("Stop", stop_hook_active=True) == claude("PostCompact") == ""
    assert claude("UserPromptSubmit", permission_mode="plan") == ""
    assert "new" in claude("UserPromptSubmit")

    assert "theirs" in write(ws, claude, "b.txt", "ERROR theirs\n", agent_id="helper")
    assert claude("PostCompact", agent_id="helper") == claude("PostToolBatch") == ""
    assert "theirs" in claude("SubagentStop", agent_id="helper")
    assert claude("SubagentStop", agent_id="helper", stop_hook_active=True) == ""
    assert claude("SubagentStop", agent_id="helper") == ""

    ws.write("saved.txt", "ERROR by a person\n")
    assert claude("PreToolUse", "Bash", {"command": "make"}, tool_use_id="1") == ""
    ws.write("c.txt", "ERROR by the shell\n")
    block = claude("PostToolUseFailure", "Bash", {"command": "make"}, tool_use_id="1")
    assert "by the shell" in block and "person" not in block

    background = {"command": "make watch", "run_in_background": True}
    assert claude("PreToolUse", "Bash", background, tool_use_id="2") == ""
    ws.write("d.txt", "ERROR while it runs\n")
    assert claude("PostToolUse", "Bash", background, tool_use_id="2") == ""
    assert "while it runs" not in ws.query("diagnostics", session="one")
    assert "edited meanwhile" in write(ws, claude, "e.txt", "ERROR edited meanwhile\n")
    notice = "<task-notification>\n<tool-use-id>2</tool-use-id>"
    block = claude("UserPromptSubmit", prompt=notice)
    assert "while it runs" in block and "person" not in block and "meanwhile" not in block

    assert claude("SessionEnd") == claude.complaint == ""
    assert ws.entries("one")[-1].event.kind == "ended"


def test_a_codex_patch_and_what_was_pending_come_together_if_they_fit(warm):
    ws, codex = warm, Hooks(warm, "codex", cwd=str(warm.root / "src"))
    ws.write("src/new name.txt", "ERROR moved\n")
    ws.write("src/added.txt", "ERROR added\n")
    ws.edit("early.txt", "ERROR pending\n", session="one", autodiag=False)
    patch = (
        "*** Begin Patch\r\n*** Add File: added.txt\r\n+*** Add File: quoted.txt\r\n"
        "*** Update File: old.txt\r\n*** Move to: new name.txt\r\n*** Delete File: gone.txt\r\n"
    )
    text = codex("PostToolUse", "apply_patch", {"command": patch})
    assert [text.count(word) for word in (" added", " moved", " pending")] == [1, 1, 1]
    names = "added", "old", "new name", "gone"
    assert ws.events("edit", "one")[-1].paths == [f"src/{name}.txt" for name in names]
    assert codex("PostToolUse", "view_image", {"path": "x.png"}) == ""

    def distinct(letter):
        return "".join(f"ERROR {number}{letter * 290}\n" for number in range(8))

    ws.edit("early.txt", distinct("早"), session="one", autodiag=False)
    ws.write("src/added.txt", distinct("晚"))
    assert "早" not in codex("PostToolUse", "apply_patch", {"command": "*** Add File: added.txt"})
    assert "早" in codex("PostToolUse", "view_image", {"path": "x.png"})


def test_gemini_is_not_told_again_after_a_failed_edit_or_a_routine_precompress(warm):
    ws, gemini = warm, Hooks(warm, "gemini", env={"LSPTAPE_SESSION": "named"})
    ws.write("a.txt", "ERROR once\n")
    file = {"file_path": "a.txt"}
    assert "once" in gemini("AfterTool", "write_file", file)
    assert gemini("AfterTool", "replace", file, tool_response={"error": {"message": "no"}}) == ""
    assert gemini("PreCompress", trigger="auto") == gemini("BeforeAgent") == ""
    assert gemini("PreCompress", trigger="manual") == ""
    assert "once" in gemini("AfterTool", "read_file", file)
    assert len(ws.events("edit", "named")) == 1
    gemini("SessionEnd")


@pytest.mark.parametrize("tool", ["mcp__files__write_file", "mcp__my-server__rename"])
def test_what_another_mcp_tool_writes_is_an_edit(warm, tool):
    ws, claude = warm, Hooks(warm, "claude")
    ws.write("saved.txt", "ERROR by a person\n")
    claude("PreToolUse", tool, {"background": True}, tool_use_id="1")
    ws.write("a.txt", "ERROR by the tool\n")
    block = claude("PostToolUse", tool, {"background": True}, tool_use_id="1")
    assert "by the tool" in block and "person" not in block


@pytest.mark.parametrize("folder", ["nested", "submodule", "nested/deeper", "tree", "../plain"])
def test_a_session_stays_on_its_tape_wherever_its_shell_goes(warm, folder):
    ws, claude = warm, Hooks(warm, "claude", env={"CLAUDE_PROJECT_DIR": str(warm.root)})
    ws.git("commit", "--allow-empty", "-m", "start")
    ws.git("worktree", "add", "tree")
    ws.git("init", "nested")
    ws.git("init", "nested/deeper")
    ws.git("init", "--separate-git-dir", ".git/submodule", "submodule")
    (ws.folder / "plain").mkdir()
    cwd = str(ws.root / folder)

    assert "## a.txt" in write(ws, claude, "a.txt", "ERROR left\n", cwd=cwd)
    assert "left" in claude("Stop", cwd=cwd)
    assert "## nested/b.txt" in write(ws, claude, "nested/b.txt", "ERROR inside\n", cwd=cwd)
    assert claude("SessionEnd", cwd=cwd) == ""
    assert ws.entries("one")[-1].event.kind == "ended"
    assert len(list(ws.home.rglob("log.sqlite"))) == 1


@pytest.mark.parametrize("folder", ["tree", "../tree", "ignored/clone"])
def test_work_in_another_checkout_is_judged_there_and_is_not_lost_on_leaving(warm, folder, request):
    ws, claude = warm, Hooks(warm, "claude", env={"CLAUDE_PROJECT_DIR": str(warm.root)})
    ws.git("commit", "--allow-empty", "-m", "start")
    ws.write(".gitignore", "ignored/\n")
    ws.git(*(("worktree", "add") if "tree" in folder else ("init",)), folder)
    tree = ws.root / folder
    request.addfinalizer(lambda: ws.run("stop", cwd=tree))

    claude("PreToolUse", "Bash", {"command": "make"}, cwd=str(tree))
    ws.write(f"{folder}/a.txt", "ERROR there\n")
    ws.write("b.txt", "ERROR here\n")
    claude("PostToolUse", "Bash", {"command": "make"})
    held = claude("Stop")
    assert held.count("there") == 1 and "## a.txt" in held and "## b.txt" in held


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["claude"], b""),
        (["claude"], b"\xff\x00 not JSON"),
        (["claude"], b"[" * 100_000),
        (["codex"], b"[1]"),
        (["codex"], b'{"hook_event_name": "PostToolUse", "tool_name": "apply_patch"}'),
        (["gemini"], b'{"hook_event_name": "AfterTool", "tool_name": [], "cwd": 7}'),
        ([], b"{}"),
        (["vim", "--now"], b"{}"),
    ],
    ids=range(8),
)
def test_garbage_gets_one_line_on_stderr_and_status_0(ws, arguments, stdin):
    command = [LSPTAPE, "hook", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=ws.root, env=ws.env)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (0, b"", 1)


def test_an_answer_that_the_host_never_took_comes_again(warm):
    ws = warm
    ws.edit("a.txt", "ERROR kept\n", session="one", autodiag=False)
    closed, output = os.pipe()
    os.close(closed)
    event = json.dumps({"hook_event_name": "PostToolBatch", "session_id": "one"}).encode()
    command = [LSPTAPE, "hook", "claude"]
    assert not subprocess.run(
        command, input=event, stdout=output, cwd=ws.root, env=ws.env
    ).returncode
    os.close(output)
    assert "kept" in wait_until(lambda: Hooks(ws, "claude")("PostToolBatch"))


def test_diagnostics_go_on_when_the_home_cannot_be_written(ws):
    # Permissions would not stop root, but a file in a folder's place stops anyone.
    ws.script()
    (ws.home / ".lsptape/workspaces").write_text("")
    ws.check("a.txt", session="warming")
    claude = Hooks(ws, "claude")
    heard = [write(ws, claude, "a.txt", "ERROR unrecorded finding\n")]
    wait_until(lambda: heard.append(claude("PostToolBatch")) or "finding" in "".join(heard))
    assert "".join(heard).count("The log cannot be written") == 1


def test_a_step_imports_no_library(warm):
    event = json.dumps({"hook_event_name": "PostToolBatch", "session_id": "one"})
    for step in ("hook claude", "turn", "edited warm.txt", "check warm.txt", "query diagnostics"):
        done = warm.run(*step.split(), input=event, env={"PYTHONPROFILEIMPORTTIME": "1"})
        modules = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert done.returncode == 0 and "lsptape.recorder" in modules
        slow = {"typer", "msgspec", "lsptape.replay", "typing", "subprocess", "socket"}
        assert not modules & slow
