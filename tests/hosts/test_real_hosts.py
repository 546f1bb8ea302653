"""Real hosts, set up by `lsptape init`, against a scripted model. `tests/hosts/run` runs all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lsptape.recorder.hosts.settings_file import SettingsFile, put
from lsptape.recorder.hosts.setups import SETUPS
from tests.hosts.drivers import DRIVERS
from tests.hosts.scripted_model import FULL_CONTEXT, ScriptedModel
from tests.support.programs import LSPTAPE, require
from tests.support.workspace import wait_until
from tests.upgrade.release import released

HOSTS = os.environ.get("LSPTAPE_TEST_HOSTS", "codex").split()
each_host = pytest.mark.parametrize("name", HOSTS)


def only(*names):
    return pytest.mark.parametrize("name", [name for name in HOSTS if name in names])


CALC = "def add(a: int, b: int) -> int:\n    return a + b\n\n\ntotal = add(1, 2)\n"
BROKEN = 'from calc import add\n\nadd(1, "two")\n'
ERROR = "invalid-argument-type"
REFERENCES = {"operation": "findReferences", "file_path": "calc.py", "symbol": "add"}
RENAME = REFERENCES | {"operation": "rename", "new_name": "plus"}


@pytest.fixture
def host(ws, name):
    with ScriptedModel() as model:
        driver = DRIVERS[name](ws, model)
        require(str(driver.program))
        ws.install("node", "sh", "bash", "env")
        ws.seed({"calc.py": CALC})
        # A loaded machine must not push a finding on to a later step.
        ws.configure("rules.json", {"edit_timeout_ms": 6000, "turn_timeout_ms": 4000})
        assert ws.run("init", name).returncode == 0
        yield driver
        model.shutdown()


@each_host
def test_it_hears_of_each_error_once_and_all_is_on_one_tape(ws, host):
    host.run(
        (host.lsp, REFERENCES),
        host.write("use.py", BROKEN),
        (host.lsp, REFERENCES),
        host.shell("echo 'print(missing)' > other.py; exit 3"),
        host.replace("use.py", 'add(1, "two")', "add(1)"),
        "Done.",
        "Done, and the errors are left.",
    )

    assert host.model.heard("calc.py:5:9: total = add(1, 2)")[:2] == [0, 1]
    assert host.model.heard(ERROR) == [0, 0, 1, 1, 1, 1, 1]
    assert host.model.heard("use.py:3:1") == [0, 0, 0, 1, 1, 1, 1]
    assert host.model.heard("unresolved-reference")[:6] == [0, 0, 0, 0, 1, 1]
    assert host.model.heard("missing-argument")[:6] == [0, 0, 0, 0, 0, 1]
    assert list(map(bool, host.model.heard("before you stop"))) == [False] * 6 + [True]
    assert ws.events("started")[0].host == host.name
    calls = [entry.event.kind for entry in ws.entries() if entry.event.kind in ("query", "edit")]
    assert calls == ["query", "edit", "query", "edit", "edit"]
    assert ws.verdicts("use.py").count("injected") == 3
    ws.keep(f"host-{host.name}")


@each_host
def test_it_renames_with_lsp_edit_and_hears_of_the_errors_in_the_answer(ws, host):
    ws.write("use.py", BROKEN)
    host.allow_lsp_edit()
    host.run((host.lsp, RENAME), (host.lsp_edit, RENAME), "Done.")

    assert host.model.heard("+ total = plus(1, 2)")[:3] == [0, 1, 1]
    assert host.model.heard("Made 4 edits in calc.py, use.py.")[:3] == [0, 0, 1]
    assert host.model.heard(ERROR)[:3] == [0, 0, 1]
    assert ws.read("use.py") == BROKEN.replace("add", "plus")
    assert [edit.paths for edit in ws.events("edit")] == [["calc.py", "use.py"]]


@only("claude", "codex", "gemini")  # OpenCode's plugin reports every tool.
def test_lsp_edit_asks_for_init_under_the_released_settings(ws, host):
    ws.run("init", host.name, "--remove")
    subprocess.run([released(), "init", host.name], cwd=ws.root, env=ws.env, check=True)
    for path in ws.root.rglob("*.*"):
        if path.suffix in (".json", ".toml"):
            path.write_text(path.read_text().replace(str(released()), LSPTAPE))

    host.allow_lsp_edit()
    host.run((host.lsp, REFERENCES), (host.lsp_edit, RENAME), "Done.")
    assert host.model.heard("calc.py:5:9")[1]
    assert host.model.heard(f"run `lsptape init {host.name}` again") == [0, 0, 1]
    assert ws.read("calc.py") == CALC


@each_host
def test_it_is_held_back_once_for_an_error_that_came_late(ws, host):
    ws.script()
    ws.configure("rules.json", {"edit_timeout_ms": 200, "turn_timeout_ms": 0})
    ws.write("other.txt", "word\n")
    ws.check("other.txt", session="other")

    def finish():
        ws.query("hover", "other.txt", 1, 1, session="other")  # Releases the result.
        return "Done."

    host.run(host.write("notes.txt", "ERROR overdue\n!late\n"), finish, "Done, then.")
    # Claude Code quotes a reason twice in one request.
    assert list(map(bool, host.model.heard("Error (1:1)"))) == [False, False, True]
    assert ws.verdicts("notes.txt").count("injected") == 1


@each_host
def test_it_works_on_once_lsptape_is_uninstalled(ws, host):
    for path in ws.root.rglob("*.*"):
        if path.suffix in (".json", ".toml", ".js"):
            path.write_text(path.read_text().replace(LSPTAPE, str(ws.bin / "lsptape")))

    host.run(host.shell("echo tool-$((6 * 7))"), "Done.")
    assert host.model.heard("tool-42") == [0, 1]
    before, after = host.model.heard("bin/lsptape")  # A host may say that its server is gone.
    assert after == before
    assert not os.path.exists(ws.places.log)


# These two can be made to wait for a sub-agent, and put in plan mode, from the command line.
@only("claude", "opencode")
def test_a_sub_agent_hears_of_its_own_errors(ws, host):
    ask = host.lsp, REFERENCES
    host.run(host.delegate(), ask, host.write("use.py", BROKEN), "Helped.", "Left.", ask, "Done.")

    assert list(map(bool, host.model.heard(ERROR))) == [0, 0, 0, 1, 1, 0, 0]
    (edit,) = ws.events("edit")
    assert edit.agent
    assert [query.agent for query in ws.events("query")] == [edit.agent, ""]


@only("claude", "opencode")
def test_plan_mode_navigates_and_hears_nothing(ws, host):
    ws.write("use.py", BROKEN)
    ask = host.lsp, REFERENCES | {"file_path": "use.py", "line": 3}
    host.run(ask, (host.lsp_edit, RENAME), "Done.", plan=True)

    assert host.model.heard("use.py:3:1") == [0, 1, 1]
    assert host.model.heard(ERROR) == [0, 0, 0]
    assert ws.read("calc.py") == CALC
    assert ws.events("query")[0].read_only


@each_host
@pytest.mark.parametrize("start", ["subfolder", "worktree"])
def test_it_reads_what_init_wrote_from_another_folder(ws, host, start, request):
    ws.run("init", host.name, "--remove")
    ws.write("subfolder/kept.py", "")
    ws.git("add", "--all")
    ws.git("commit", "-m", "start")
    ws.git("worktree", "add", "../worktree")
    host.folder = (ws.root if start == "subfolder" else ws.folder) / start
    request.addfinalizer(lambda: ws.run("stop", cwd=host.folder))
    assert ws.run("init", host.name, cwd=host.folder).returncode == 0

    ask = host.lsp, REFERENCES
    host.run(ask, host.shell("echo 'print(missing)' > other.py"), "Done.", "Left.")
    assert host.model.heard("calc.py:5:9")[1] and host.model.heard("unresolved-reference")[2]


@only("gemini", "opencode")
def test_it_reads_settings_that_had_comments(ws, host):
    ws.run("init", host.name, "--remove")
    ws.write(path := SETUPS[host.name].servers.project, "{ // Mine.\n}\n")
    assert ws.run("init", host.name).returncode == 0 and "// Mine." in ws.read(path)
    host.run((host.lsp, REFERENCES), "Done.")
    assert host.model.heard("calc.py:5:9") == [0, 1]


@each_host
def test_it_hears_of_what_another_mcp_tool_wrote(ws, host):
    setup = SETUPS[host.name]
    entry = setup.server([sys.executable, "-S", str(Path(__file__).with_name("saver.py"))], {})
    file = SettingsFile(ws.root / setup.servers.project, setup.servers.dialect)
    file.edit(lambda settings: put(settings, [*setup.servers_key, "other"], entry))
    file.path.write_text(file.after)

    save = host.other, {"path": str(ws.root / "use.py"), "text": BROKEN}
    host.run((host.lsp, REFERENCES), save, "Done.", "Left.")
    assert host.model.heard(ERROR)[:3] == [0, 0, 1] and host.model.heard("before you stop")[3]


@only("claude")
def test_claude_is_followed_into_a_nested_repository_and_a_worktree(ws, host, request):
    ws.git("add", "--all")
    ws.git("commit", "-m", "start")
    ws.git("init", "vendor")
    tree = ".claude/worktrees/w"
    request.addfinalizer(lambda: ws.run("stop", cwd=ws.root / tree))
    host.run(
        (host.lsp, REFERENCES),
        host.write("use.py", BROKEN),
        host.shell("cd vendor"),
        host.shell("echo 'print(missing)' > ../other.py"),
        host.shell("cd .."),
        ("EnterWorktree", {"name": "w"}),
        (host.lsp, REFERENCES),
        host.write(f"{tree}/there.py", "from calc import add\n\nadd(1)\n"),
        "Done.",
        "Left.",
    )
    assert host.model.heard("unresolved-reference")[3:5] == [0, 1]
    assert host.model.heard("missing-argument")[7:9] == [0, 1]
    assert host.model.heard(ERROR)[-1] > host.model.heard(ERROR)[-2]
    assert ws.entries()[-1].event.kind == "ended"


@only("claude")
def test_claude_hears_of_what_a_background_command_wrote(ws, host):
    ws.install("sleep")
    command = "until [ -e go ]; do sleep 0.1; done; echo 'print(missing)' > other.py"

    def once_it_has_written():
        ws.write("go", "")
        wait_until((ws.root / "other.py").exists)
        return "Waiting."

    launch = "Bash", {"command": command, "run_in_background": True}
    host.run((host.lsp, REFERENCES), launch, once_it_has_written)
    assert host.model.heard("unresolved-reference")[-1] == 1


@only("codex")
def test_codex_passes_the_switches_on_while_its_hooks_are_unapproved(ws, host):
    host.trusts_hooks = False
    host.run((host.lsp, REFERENCES), "Done.", LSPTAPE_DISABLE="1", LSPTAPE_SESSION="named")
    assert ws.events("query", "named")[0].disabled and not ws.events("turn", "named")


@only("codex")
def test_codex_indents_a_patch_and_hears_nothing_while_it_plans(ws, host):
    tool, patch = host.write("use.py", BROKEN)
    ask = host.lsp, REFERENCES
    indented = tool, patch.replace("*** Add", "  *** Add")
    host.allow_lsp_edit()
    host.run_in_modes(
        ("plan", [ask, (host.lsp_edit, RENAME), "Planned."]),
        ("default", [ask, indented, "Done.", "Left."]),
    )
    assert [query.read_only for query in ws.events("query")] == [True, True, False]
    assert ws.read("calc.py") == CALC
    assert host.model.heard(ERROR)[:6] == [0, 0, 0, 0, 0, 1]


@only("gemini")
def test_gemini_finds_a_bare_file_name_and_reads_angle_brackets(ws, host):
    ws.script()
    ws.write("deep/notes.txt", "fine\n")
    ws.check("deep/notes.txt", session="warming")
    host.run(host.replace("notes.txt", "fine", "ERROR Map<K, V>"), "Done.", "Left.")
    assert host.model.heard("## deep/notes.txt")[1] and host.model.heard("Map\u2039K, V\u203a")[1]
    assert not any(host.model.heard("Map&lt;"))


@only("gemini")
def test_gemini_hears_again_after_it_compacts_by_itself(ws, host):
    host.run(
        (host.lsp, REFERENCES),
        host.shell(f"echo {'long' * 5000}"),
        host.write("use.py", BROKEN),
        "Done.",  # Being held adds a prompt, and it compacts only up to one.
        host.shell(f"echo {FULL_CONTEXT}"),
        host.shell("echo 1"),
        host.shell("echo 2"),
        "Left.",
    )
    assert host.model.heard("Thanks for the additional context")[4:6] == [0, 1]
    assert host.model.heard(ERROR)[3:] == [1, 2, 1, 2, 2]
