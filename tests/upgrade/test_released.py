"""What the released commit recorded, today's code reads, exports, replays, serves and resumes."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from msgspec.structs import replace

from lsptape.recorder.store.log import Log
from lsptape.recorder.store.snapshots import resume
from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import FORMAT, Cassette, find_cassettes
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.cassette.transcript import transcript
from lsptape.replay.fold.state import State
from lsptape.replay.fold.step import step_stored
from lsptape.replay.protocol.framing import frame
from tests.cassette.shelf import Speaker
from tests.store.support import is_gone, listed
from tests.support.programs import LSPTAPE
from tests.support.workspace import SCRIPTED_SERVER, Workspace, wait_until
from tests.upgrade import released_memory
from tests.upgrade.release import RELEASE, Agent, released

NOTE = "a replay will show differences, and `lsptape replay --update` accepts them."
SECRET = "correct horse battery staple"
LIBRARY = "def double(x: int) -> int:\n    return x * 2\n"
IMPORTER = "from lib import double\n\nprint(double(2))\n"
BULK = {f"bulk/{number}.txt": "fine\n" for number in range(21)}


def converse(ws, *command):
    """Opens a file and hovers in it, as an editor would. Returns all that the server sent."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ws.root, env=ws.env, **pipes) as server:

        def say(message):
            server.stdin.write(frame(message))
            server.stdin.flush()

        def hear():
            length = int(server.stdout.readline().split(b":")[1])
            server.stdout.readline()
            return json.loads(server.stdout.read(length))

        editor = Speaker(say, ws.root)
        editor.initialize()
        heard = [hear()]
        editor.notify("initialized")
        editor.open("p.txt", "ERROR in the editor\n")
        heard.append(hear())
        editor.hover("p.txt")
        heard.append(hear())
        editor.request("shutdown")
        heard.append(hear())
        editor.notify("exit")
    assert server.returncode == 0
    return heard


def record_scripted(ws):
    """A cold edit, a secret that a limit cuts, a sub-agent, two commands and two stops."""
    agent = Agent(ws, "scripted", released())
    assert agent.edit("a.txt", "ERROR cold\n") == ""
    assert "cold" in wait_until(agent.prompt)
    assert "cold (already there)" in agent.edit("a.txt", "ERROR cold\nERROR warm\n")
    agent.run("check", "b.txt", "sub.txt", "shell.txt")
    long = f'ERROR {"x" * 270} passphrase = "{SECRET}"\n'
    assert "correct horse" in agent.edit("b.txt", long)
    assert "correct horse" in agent.edit("b.txt", f"{long}fine\n")
    assert "by the helper" in agent.edit("sub.txt", "ERROR by the helper\n", agent_id="helper")
    assert "by a command" in agent.shell({"shell.txt": "ERROR by a command\n"})
    assert "changed 21 files; they were not checked" in agent.shell(BULK)
    assert agent.stop() == ""


def record_ty(ws):
    """An edit breaks an importer, and the stop is held for that."""
    agent = Agent(ws, "ty", released())
    assert agent.run("check", "lib.py") == "lib.py: clean\n"
    assert agent.edit("lib.py", LIBRARY.replace("x: int", "x: int, y: int")) == ""
    assert "missing-argument" in wait_until(agent.stop)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A workspace with the release's sessions, what the release said of them, and their log."""
    old = released()
    with closing(Workspace(tmp_path_factory.mktemp("released"))) as ws:
        ws.script(pullOnly=None)
        ws.install("ty")
        ws.seed({"lib.py": LIBRARY, "main.py": IMPORTER, "ty.toml": ""})
        ws.seed(dict.fromkeys(["a.txt", "b.txt", "sub.txt", "shell.txt"], "fine\n"))
        shutil.copytree(ws.root, ws.folder / "before")
        record_scripted(ws)
        record_ty(ws)
        server = [sys.executable, "-S", SCRIPTED_SERVER, "version"]
        proxied = converse(ws, old, "proxy", "--session", "editor", "--", *server)
        wait_until(lambda: "editor" in listed(ws.places.log))
        wait_until(lambda: stored(ws, "editor")[-1].event.kind == "ended")
        ws.stop()
        Agent(ws, "scripted", old).run("export", "../format-1.jsonl", "--session", "scripted")
        why = Agent(ws, "scripted", old).run("why", "a.txt", "--json")
        shutil.copytree(ws.places.folder, ws.folder / "log")
        shutil.copytree(ws.root, ws.folder / "after")
        yield SimpleNamespace(ws=ws, proxied=proxied, why=json.loads(why))


@pytest.fixture
def ws(recorded):
    """The workspace and its log as the release left them."""
    ws = recorded.ws
    yield ws
    ws.stop()
    for kept, folder in ("log", ws.places.folder), ("after", ws.root):
        shutil.rmtree(folder)
        shutil.copytree(ws.folder / kept, folder)


def stored(ws, session):
    with closing(Log(Path(ws.places.log))) as log:
        return list(log.tape(session))


def says(ws, *arguments, status=0):
    result = ws.run(*arguments)
    assert (result.returncode, result.stderr) == (status, ""), result.stdout
    return result.stdout


def decisions(tape):
    return [
        (seq, event.path, event.verdict, event.events, [each.id for each in event.diagnostics])
        for seq, event in ((entry.seq, entry.event) for entry in tape)
        if event.kind == "decided"
    ]


def test_its_sessions_are_read_as_recorded(ws, recorded):
    assert {"scripted", "ty", "editor"} <= set(says(ws, "sessions").split())
    assert "shell.txt" in says(ws, "log", "--session", "scripted", "--kind", "edit")
    why = json.loads(says(ws, "why", "a.txt", "--session", "scripted", "--json"))
    assert why == recorded.why
    assert "injected" in says(ws, "why", "main.py:3", "--session", "ty")

    state = json.loads(says(ws, "state", "--session", "scripted", "--json"))
    delivered = {(each["agent"], each["path"]) for each in state["delivered"]}
    assert delivered == {("", "a.txt"), ("", "b.txt"), ("", "shell.txt"), ("helper", "sub.txt")}
    assert state["pending"] == []

    events = len(stored(ws, "scripted"))
    assert f": {events} events." in says(ws, "report", "--session", "scripted", "-o", "r.html")


def test_a_session_that_replays_differently_is_exported_and_imported_as_recorded(ws):
    assert says(ws, "export", "old.jsonl", "--session", "scripted").splitlines()[2].endswith(NOTE)
    cassette, tape = Cassette(ws.root / "old.jsonl"), stored(ws, "scripted")
    assert [each.event.kind for each in cassette] == [each.event.kind for each in tape]
    assert decisions(cassette) == decisions(tape)
    text = ws.read("old.jsonl")
    assert "cold (already there)" in text
    assert "correct" not in text and "horse" not in text and str(ws.folder) not in text

    says(ws, "import", "old.jsonl")
    assert decisions(stored(ws, "old")) == decisions(tape)
    sources = ("--session", "scripted"), ("--cassette", "old.jsonl")
    assert len({says(ws, "why", "a.txt:2", *each).split("\n")[0] for each in sources}) == 1


def test_update_brings_a_format_1_cassette_to_today(ws):
    path = Path(shutil.copy(ws.folder / "format-1.jsonl", ws.root))
    before = Cassette(path).header
    diff = says(ws, "replay", "--update", path)
    assert "+  | [DIAGNOSTICS] Not checked: a.txt (server starting)." in diff
    assert "+  | [DIAGNOSTICS] Your edits introduced these errors." in diff

    after = Cassette(path)
    assert (before.lsptape, after.header.lsptape) == (1, FORMAT)
    assert (after.header.servers, after.header.files) == (before.servers, before.files)
    assert first_difference(after) is None
    assert all(max(events) < seq for seq, _, _, events, _ in decisions(after))
    refusal = subprocess.run([released(), "replay", path], capture_output=True, text=True)
    assert "upgrade lsptape" in refusal.stderr


def test_its_proxy_recording_is_served(ws, recorded):
    assert NOTE not in says(ws, "export", "editor.jsonl", "--session", "editor")
    assert first_difference(Cassette(ws.root / "editor.jsonl")) is None
    served = converse(ws, LSPTAPE, "serve", "editor.jsonl")
    assert served == recorded.proxied
    assert served[2]["result"] == {"contents": "ERROR in the editor"}


def test_its_session_with_ty_is_verified(ws):
    says(ws, "export", "ty.jsonl", "--session", "ty")
    assert says(ws, "verify", "ty.jsonl", "--workspace", ws.folder / "before").endswith(
        "no drift\n"
    )


def test_a_resumed_session_knows_what_it_heard_and_is_exported_whole(ws):
    before, agent = stored(ws, "scripted"), Agent(ws, "scripted")
    with closing(Log(Path(ws.places.log))) as log:
        assert resume(log.tape("scripted")).offers == {}
    agent.run("check", "a.txt", "b.txt", "shell.txt")
    assert agent.prompt() == ""
    # Today's rules would have held the recorded stop. The release did not, so this one is.
    held = agent.stop()
    assert "warm" in held and "by a command" in held and "by the helper" not in held
    assert agent.stop() == ""
    assert "today" in agent.edit("shell.txt", "ERROR today\n")

    assert says(ws, "export", "mixed.jsonl", "--session", "scripted").endswith(f"{NOTE}\n")
    tape = ws.entries("scripted")
    assert tape[: len(before)] == before
    assert decisions(Cassette(ws.root / "mixed.jsonl")) == decisions(tape)
    says(ws, "replay", "--update", "mixed.jsonl")
    assert first_difference(Cassette(ws.root / "mixed.jsonl")) is None


def test_a_stop_that_the_release_held_is_not_held_again(ws):
    agent = Agent(ws, "ty")
    assert "missing-argument" in agent.run("check", "main.py")
    assert (agent.prompt(), agent.stop()) == ("", "")


def test_the_handover_file_is_deleted(ws):
    handover = Path(ws.places.folder, "handover.json")
    assert "shell.txt" in handover.read_text()
    Agent(ws, "new").prompt()
    assert not handover.exists()


def test_a_running_release_gives_way_and_leaves_no_source_text_behind(tmp_path):
    with closing(Workspace(tmp_path)) as ws:
        ws.script(pullOnly=None)
        ws.configure("rules.json", {"max_shell_files": 5, "min_severity": "hint"})
        ws.seed({"a.txt": "fine\n", "b.txt": "fine\n"})
        old, new = Agent(ws, "s", released()), Agent(ws, "s")
        old.run("check", "a.txt")
        assert "heard" in old.edit("a.txt", "ERROR heard\n")
        daemon = psutil.Process(int(Path(ws.places.lock).read_text()))
        ws.write("b.txt", "changed by nobody\n")
        old.prompt()

        first = new.prompt()
        assert "max_shell_files" in first and "heard" not in first
        wait_until(lambda: is_gone(daemon))
        assert not Path(ws.places.folder, "handover.json").exists()
        assert new.prompt() == ""
        new.run("check", "a.txt")
        assert "Hint (1:1)" in new.edit("a.txt", "HINT mild\n")
        assert [name for name in listed(ws.places.log) if name.partition("~")[0] == "s"] == ["s"]


@pytest.fixture(scope="module")
def shelf():
    released()
    paths = find_cassettes([RELEASE / "cassettes"])
    assert len(paths) == 78
    return paths


def test_each_of_its_cassettes_replays_and_can_be_updated(shelf, tmp_path):
    shutil.copytree(RELEASE / "cassettes", copy := tmp_path / "cassettes")
    result = subprocess.run([LSPTAPE, "replay", "--update", copy], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith(" updated, 0 unreadable\n")
    assert [p for p in find_cassettes([copy]) if first_difference(Cassette(p))] == []


def test_each_of_its_cassettes_is_exported_with_its_verdicts(shelf, tmp_path):
    def verdicts(tape):
        return [line.split()[0] for line in transcript(tape)]

    for path in shelf:
        export(Cassette(path), again := tmp_path / "again.jsonl", Machine())
        assert verdicts(Cassette(again)) == verdicts(Cassette(path)), path


def in_other_words(tape):
    """The tape as if today's rules worded every answer otherwise than the release."""
    for entry in tape:
        if entry.event.kind == "offered" and entry.event.text:
            entry = replace(entry, event=replace(entry.event, text=f"Old\n{entry.event.text}"))
        yield entry


def test_a_resume_at_any_event_takes_for_heard_just_what_the_release_did(shelf):
    command = [released("python"), "-I", released_memory.__file__, *shelf]
    for path, then in json.loads(subprocess.check_output(command)).items():
        for tape in (cassette := Cassette(Path(path))), in_other_words(cassette):
            assert released_memory.history(tape, State(), step_stored) == then, path


def test_a_stop_that_was_held_in_other_words_counts_as_held(ws):
    state = State()
    for entry in in_other_words(stored(ws, "ty")):
        step_stored(state, entry)
    (error,) = state.view("", "main.py").told
    assert (error.code, state.agent("").reminded) == ("missing-argument", {error.id})
