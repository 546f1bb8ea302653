"""What holds for every linter, shown with Ruff beside ty, and with a scripted linter for faults."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from lsptape.recorder.languages.linters.eslint import ESLINT
from lsptape.recorder.languages.linters.ruff import RUFF
from tests.languages.helpers import servers, told
from tests.support.programs import require
from tests.support.workspace import SCRIPTED_SERVER, wait_until

RULES = '[lint]\nselect = ["E", "F", "W"]\n'
UNUSED = "import os\n"
MISTYPED = 'count: int = "one"\n'


def rows(answer):
    """Each row up to its message."""
    return [line.strip().split(": ")[0] for line in answer.splitlines() if line.startswith("  ")]


def status(ws):
    return json.loads(ws.run("status", "--json").stdout)


def test_what_both_report_is_told_once_and_old_findings_are_old(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    assert rows(ws.check("a.py")) == ["Error (1:8) [Ruff] F401"]

    heard = told(ws, "a.py", f"{UNUSED}import re\n\nprint( nothing )  \n{MISTYPED}", "`re`")
    assert sorted(rows(heard)) == [
        "Error (1:8) [Ruff] F401",
        "Error (2:8) [Ruff] F401",
        "Error (4:8) [ty] unresolved-reference",
        "Error (5:14) [ty] invalid-assignment",
    ]
    assert [line for line in heard.splitlines() if "(already there)" in line] == [
        line for line in heard.splitlines() if "`os`" in line
    ]
    assert "another server reports the same problem" in ws.run("why", "a.py:4").stdout
    held = ws.turn(stopping=True)
    assert "`re`" in held and "`os`" not in held and "F821" not in held

    assert ws.query("hover", "a.py", 5, 1) == 'Literal["one"]'
    ws.apply("codeAction", "a.py", 2, query="Remove unused import")
    assert "import re" not in ws.read("a.py")
    ws.write("a.py", "def broken(:\n")
    assert {row.split()[2] for row in rows(ws.check("a.py"))} == {"[ty]"}
    ws.write("a.py", "count = 1\n")
    assert ws.check("a.py") == "a.py: clean"
    ws.keep("linter-ruff")
    assert {path.name for path in ws.root.iterdir()} == {".git", "a.py", "ruff.toml"}


def test_old_findings_are_old_in_a_moved_file(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    ws.check("a.py")
    ws.ask("shell_started")
    (ws.root / "a.py").unlink()
    ws.write("b.py", f"{UNUSED}import re\n")
    ws.ask("shell_finished")
    assert "Covered: " in ws.query("diagnostics")
    assert rows(ws.turn(stopping=True)) == ["Error (2:8) [Ruff] F401"]


def test_old_findings_are_old_in_a_file_that_was_never_checked(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    ws.configure("rules.json", {"edit_timeout_ms": 0, "turn_timeout_ms": 0})
    ws.ask("announce", "a.py")
    heard = told(ws, "a.py", f"import re\n{UNUSED}", "`os`").splitlines()
    assert all(("(already there)" in line) == ("`os`" in line) for line in heard)
    held = ws.turn(stopping=True)
    assert "`re`" in held and "`os`" not in held


def test_what_a_syntax_error_hid_is_not_new_when_that_is_mended(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED, "b.py": f"{UNUSED}def broken(:\n"})
    ws.check("a.py", "b.py")
    for text in f"{UNUSED}def broken(:\n", f"{UNUSED}def broken(:\n{'# long' * 20}\n":
        assert "F401" not in told(ws, "a.py", text, "invalid-syntax")
    ws.edit("a.py", f"import re\n{UNUSED}", autodiag=False)
    ws.edit("b.py", UNUSED, autodiag=False)
    assert rows(held := ws.turn(stopping=True)) == ["Error (1:8) [Ruff] F401"] and "`re`" in held
    assert "F401" in ws.check("b.py")


def test_a_file_that_an_edit_only_broke_is_not_linted(ws):
    ws.install("ruff")
    ws.seed({"app/ruff.toml": RULES, "app/a.py": "from b import one\n", "b.py": "one = 1\n"})
    ws.check("b.py")
    ws.edit("b.py", "two = 2\n")
    assert "no member `one`" in ws.turn(stopping=True)
    assert {name for name, _ in servers(ws)} == {"python"}


def test_it_runs_only_where_it_is_configured_and_follows_that(ws):
    ws.install("ruff")
    ws.seed({"one/pyproject.toml": "[tool.ruff]\n", "two/pyproject.toml": "[project]\nname='x'\n"})
    ws.seed({f"{folder}/a.py": UNUSED for folder in ("one", "two", "one/out")})
    ws.write(".gitignore", "out/\n")
    assert [row["root"] for row in status(ws)["servers"] if row["name"] == "ruff"] == [
        str(ws.root / "one")
    ]
    assert "found the planted error" in ws.run("doctor", "ruff").stdout
    assert "F401" in ws.check("one/a.py")
    assert ws.check("two/a.py", "one/out/a.py") == "two/a.py: clean\none/out/a.py: clean"
    assert {root for name, root in servers(ws) if name == "ruff"} == {"one"}

    ws.write("two/ruff.toml", RULES)
    assert "F401" in ws.check("two/a.py")
    ws.write("two/ruff.toml", 'extend = "../base.toml"\n')
    ws.write("base.toml", '[lint.per-file-ignores]\n"**/a.py" = ["F401"]\n')
    assert ws.check("two/a.py") == "two/a.py: clean"
    ws.write("base.toml", RULES)
    assert "F401" in ws.query("diagnostics", "two/a.py")
    (ws.root / "two/ruff.toml").unlink()
    assert ws.query("diagnostics").startswith("Nothing outstanding")

    ws.write("ruff.toml", 'exclude = ["one"]\n')
    assert ws.check("one/a.py") == "one/a.py: clean"


def test_a_broken_configuration_is_told_once_and_leaves_no_file_clean(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": "wat = 1\n", "a.py": ""})
    assert "unknown: python found nothing, but ruff did not lint it: " in ws.check("a.py")
    heard = [ws.edit("a.py", f"{UNUSED}{MISTYPED}# {n}\n") + ws.turn() for n in range(3)]
    assert ["Not linted by ruff: Failed" in each for each in heard] == [True, False, False]
    assert all(rows(each) == ["Error (2:14) [ty] invalid-assignment"] for each in heard)

    ws.write("ruff.toml", RULES)
    assert "F401" in ws.check("a.py")


def test_a_broken_manifest_leaves_no_file_clean_if_it_configures_the_linter(ws):
    ws.install("ruff")
    ws.seed({"pyproject.toml": "[project\n", "a.py": UNUSED})
    assert ws.check("a.py") == "a.py: clean"
    ws.write("pyproject.toml", "[tool.ruff]\noops = [\n")
    assert "ruff did not lint it: Failed to parse pyproject.toml" in ws.check("a.py")
    ws.write("pyproject.toml", "[tool.ruff]\n")
    assert "F401" in ws.check("a.py")


@pytest.mark.parametrize(
    ("spec", "text", "is_config"),
    [
        (RUFF, "[tool.ruff.lint\n", True),
        (RUFF, 'tool."ruff".line-length = \n', True),
        (RUFF, "[tool]\r\nother = 1\r\n\r\nruff = {\r\n", True),
        (RUFF, '# [tool.ruff]\n[tool]\n[tool.ruff-lsp]\nruff = "1"\noops = [\n', False),
        (RUFF, 'text = """\n[tool.ruff]\n"""\n', False),
        (ESLINT, '{"eslintConfig": {}', True),
        (ESLINT, '{"devDependencies": {"eslint": "8"}', False),
    ],
)
def test_which_manifests_configure_a_linter(tmp_path, spec, text, is_config):
    (tmp_path / spec.linter.names[-1]).write_text(text)
    assert bool(spec.linter.configs(str(tmp_path), "")) == is_config


def test_one_that_is_missing_is_told_once_and_found_once_installed(ws):
    ws.seed({"ruff.toml": RULES, "api/a.py": "", ".gitignore": ".venv\n"})
    ws.git("add", ".")
    ws.git("commit", "-qm", "start")
    assert "ruff" in [each["name"] for each in status(ws)["missing"]]
    assert "Install: pip install ruff" in ws.run("doctor", "ruff").stdout
    answer = ws.ask("check", "api/a.py")
    absent = "Not linted: ruff is configured, but not installed (pip install ruff)"
    assert (answer["status"], answer["text"]) == (0, f"api/a.py: clean\n{absent}")
    assert ws.edit("api/a.py", UNUSED).startswith("[lsptape] Not linted by ruff: ")
    assert ws.edit("api/a.py", UNUSED * 2) + ws.turn() + ws.turn(stopping=True) == ""

    (ws.root / "api/.venv/bin").mkdir(parents=True)
    (ws.root / "api/.venv/bin/ruff").symlink_to(require("ruff"))
    assert "F401" in ws.check("api/a.py")


@pytest.mark.parametrize("fault", ["!hang", "!crash"])
def test_a_faulty_one_neither_hides_the_checkers_verdict_nor_nags(ws, fault):
    ws.env["LSPTAPE_RUFF_CMD"] = shlex.join([sys.executable, "-S", SCRIPTED_SERVER, "pull"])
    # An edit or a step that waited for the linter as for a checker would outlast the test.
    ws.configure("rules.json", {"edit_timeout_ms": 600_000, "turn_timeout_ms": 600_000})
    ws.seed({"ruff.toml": "", "a.py": ""})
    assert ws.check("a.py") == "a.py: clean"

    heard = [ws.edit("a.py", f"{MISTYPED}# {fault} {n}\n") + ws.turn() for n in range(4)]
    assert all(rows(each) == ["Error (1:14) [ty] invalid-assignment"] for each in heard)
    assert "Not linted by ruff" in heard[0]
    assert len(said := [n for each in heard for n in each.splitlines() if "Not " in n]) <= 2
    assert len(set(said)) == len(said)


def test_a_late_finding_comes_although_the_agent_has_gone_on(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": RULES, "a.py": "", "b.py": ""})
    ws.check("a.py", "b.py")
    ws.edit("a.py", UNUSED, autodiag=False)
    wait_until(lambda: "pending" in ws.verdicts("a.py"))
    ws.configure("rules.json", {"turn_timeout_ms": 0})
    ws.ask("reload")
    ws.edit("b.py", "count = 1\n", autodiag=False)
    assert "F401" in ws.turn()


def test_it_can_be_switched_off(ws):
    ws.install("ruff")
    ws.configure("lsp.json", {"ruff": False})
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    assert ws.check("a.py") == "a.py: clean"
    assert ws.turn() == ""


@pytest.mark.parametrize(("name", "running"), [("own", {"python"}), ("python", {"ruff"})])
def test_an_entry_for_the_extension_switches_it_off_unless_it_is_the_checker(ws, name, running):
    ws.install("ruff")
    ws.script(name=name, extension=".py")
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    assert ("F401" in ws.check("a.py")) == ("ruff" in running)
    assert {each for each, _ in servers(ws)} == {name, *running}


def test_an_entry_that_runs_the_linter_takes_its_place(ws):
    ws.install("ruff")
    entry = {"command": "ruff", "args": ["server"], "extensionToLanguage": {".py": "python"}}
    ws.configure("lsp.json", {"lint": entry})
    ws.seed({"ruff.toml": RULES, "a.py": UNUSED})
    assert rows(ws.check("a.py")) == ["Warning (1:8) [Ruff] F401"]
    assert {name for name, _ in servers(ws)} == {"python", "lint"}


def test_ruff_lints_only_what_its_include_has(ws):
    ws.install("ruff")
    script = f"#!/usr/bin/env python\n{UNUSED}"
    ws.seed({"ruff.toml": f'include = ["src/*.py", "named"]\n{RULES}', "tool": script})
    ws.seed({"named": script, "a.py": UNUSED, "src/a.py": UNUSED})
    assert ws.check("tool", "a.py") == "tool: clean\na.py: clean"
    assert "F401" in ws.check("named") and "F401" in ws.check("src/a.py")


def test_ruff_passes_over_what_its_ignore_files_list(ws):
    ws.install("ruff")
    files = ["a.py", "old/b.py", "src/c.py", "src/kept.py", "src/old.py", "tracked.py"]
    ws.seed(dict.fromkeys(files, UNUSED) | {"ruff.toml": RULES, ".gitignore": "tracked.py\n"})
    ws.seed({".ignore": "old/\r\n\r\n", "src/.ignore": "*.py\n!kept.py\n"})
    ws.git("add", "--force", ".")

    def linted():
        command = [ws.bin / "ruff", "check", "--no-cache", "--output-format=concise"]
        printed = subprocess.run(
            command, cwd=ws.root, env=ws.env, capture_output=True, text=True
        ).stdout
        found = [path for path in files if "F401" in ws.check(path)]
        assert found == re.findall(r"^(\S+\.py):", printed, re.MULTILINE)
        return found

    assert linted() == ["a.py", "src/kept.py"]
    ws.write(".ignore", "/a.py\n")
    assert ws.check("a.py") == "a.py: clean"
    assert linted() == ["old/b.py", "src/kept.py"]
    ws.write(".ignore", "{a,b}.py\n")
    ws.write("src/ruff.toml", f"respect-gitignore = false\n{RULES}")
    assert linted() == ["src/kept.py"]
    ws.write(".ignore", "")
    assert linted() == ["a.py", "old/b.py", "src/kept.py"]
    ws.write(".git/info/exclude", "a.py\n")
    assert linted() == ["old/b.py", "src/kept.py"]
    (ws.home / ".config/git").mkdir(parents=True)
    (ws.home / ".config/git/ignore").write_text("old\n")
    assert linted() == ["src/kept.py"]
    ws.write("new.py", UNUSED)
    assert "F401" in ws.check("new.py")
    (ws.root / "new.py").unlink()
    ws.write("ruff.toml", f"respect-gitignore = false\n{RULES}")
    assert linted() == files
