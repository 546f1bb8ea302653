"""Real hosts, set up by `lsptape init`, against a scripted model. `tests/hosts/run` runs all."""

import os

import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.scripted_model import ScriptedModel
from tests.support.programs import LSPTAPE, require

HOSTS = os.environ.get("LSPTAPE_TEST_HOSTS", "codex").split()
each_host = pytest.mark.parametrize("name", HOSTS)

CALC = "def add(a: int, b: int) -> int:\n    return a + b\n\n\ntotal = add(1, 2)\n"
BROKEN = 'from calc import add\n\nadd(1, "two")\n'
ERROR = "invalid-argument-type"
REFERENCES = {"operation": "findReferences", "file_path": "calc.py", "symbol": "add"}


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

    assert host.model.heard("calc.py:1:5\ncalc.py:5:9")[:2] == [0, 1]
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


# These can be put in plan mode, and made to wait for a sub-agent, from the command line.
if delegating := [name for name in HOSTS if hasattr(DRIVERS[name], "delegate")]:

    @pytest.mark.parametrize("name", delegating)
    def test_a_sub_agent_hears_of_its_own_errors(ws, host):
        ask = host.lsp, REFERENCES
        host.run(
            host.delegate(), ask, host.write("use.py", BROKEN), "Helped.", "Left.", ask, "Done."
        )

        assert list(map(bool, host.model.heard(ERROR))) == [0, 0, 0, 1, 1, 0, 0]
        (edit,) = ws.events("edit")
        assert edit.agent
        assert [query.agent for query in ws.events("query")] == [edit.agent, ""]

    @pytest.mark.parametrize("name", delegating)
    def test_plan_mode_navigates_and_hears_nothing(ws, host):
        ws.write("use.py", BROKEN)
        host.run((host.lsp, REFERENCES | {"file_path": "use.py", "line": 3}), "Done.", plan=True)

        assert host.model.heard("use.py:3:1") == [0, 1]
        assert host.model.heard(ERROR) == [0, 0]
        assert ws.events("query")[0].read_only
