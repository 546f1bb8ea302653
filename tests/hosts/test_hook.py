"""`lsptape hook`, as each host calls it, on the scripted server."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.hosts.events import Hooks
from tests.support.programs import LSPTAPE, REPOSITORY
from tests.support.workspace import wait_until


@pytest.fixture
def warm(ws):
    ws.script()
    ws.write("warm.txt", "")
    ws.check("warm.txt", session="warming")
    return ws


def daemon_pid(ws):
    return ws.ask("status")["data"]["pid"]


def write(ws, hooks, path, text, **fields):
    ws.write(path, text)
    return hooks("PostToolUse", "Write", {"file_path": str(ws.root / path)}, **fields)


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

    ws.edit("early.txt", f"ERROR {'早' * 290}\n" * 8, session="one", autodiag=False)
    ws.write("src/added.txt", f"ERROR {'晚' * 290}\n" * 8)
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


def test_the_workspace_follows_the_agent_into_a_worktree_but_not_a_plain_folder(warm):
    ws, claude = warm, Hooks(warm, "claude", env={"CLAUDE_PROJECT_DIR": str(warm.root)})
    assert "## a.txt" in write(ws, claude, "a.txt", "ERROR here\n", cwd=str(ws.home))

    ws.write("tree/.git", "gitdir: elsewhere\n")
    tree = ws.root / "tree"
    assert "## b.txt" in write(ws, claude, "b.txt", "ERROR here\n", cwd=str(tree))
    write(ws, claude, "tree/c.txt", "ERROR there\n", cwd=str(tree))
    assert ws.run("stop", cwd=tree).stdout == "Stopped.\n"
    assert [edit.paths for edit in ws.events("edit", "one")] == [["a.txt"], ["b.txt"]]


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


def test_a_hung_daemon_is_given_up_on_and_a_dead_one_replaced(warm):
    ws, claude = warm, Hooks(warm, "claude")
    pid = daemon_pid(ws)
    os.kill(pid, signal.SIGSTOP)
    assert claude("PostToolBatch") == "" and "does not answer" in claude.complaint
    assert write(ws, claude, "a.txt", "ERROR unheard\n") == ""

    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: daemon_pid(ws) != pid)
    ws.check("warm.txt", session="warming")
    assert "heard" in wait_until(lambda: write(ws, claude, "a.txt", "ERROR heard\n"))
    assert not os.path.exists(ws.places.hanging)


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


def test_an_upgrade_replaces_the_daemon_and_keeps_the_session(warm):
    ws = warm
    assert "told" in write(ws, Hooks(ws, "claude"), "a.txt", "ERROR told\n")
    old = daemon_pid(ws)
    shutil.copytree(REPOSITORY / "lsptape", ws.folder / "new/lsptape")

    upgraded = Hooks(ws, "claude", env={"PYTHONPATH": str(ws.folder / "new")})
    assert upgraded("PostToolBatch") == upgraded.complaint == ""
    with open(ws.places.lock) as lock:
        assert int(lock.read()) != old
    assert upgraded("PostCompact") == ""
    assert "told" in wait_until(lambda: upgraded("PostToolBatch"))


def test_a_step_imports_no_library(warm):
    event = json.dumps({"hook_event_name": "PostToolBatch", "session_id": "one"})
    for step in ("hook claude", "turn", "edited warm.txt", "check warm.txt", "query diagnostics"):
        done = warm.run(*step.split(), input=event, env={"PYTHONPROFILEIMPORTTIME": "1"})
        modules = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert done.returncode == 0 and "lsptape.recorder" in modules
        slow = {"typer", "msgspec", "lsptape.replay", "typing", "subprocess", "socket"}
        assert not modules & slow
