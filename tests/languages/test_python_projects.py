"""Which checker judges a Python project, in which environment, and which of its files."""

import subprocess
import venv

import pytest

from lsptape.recorder.languages.python.settings import pyright_settings, ty_settings
from tests.languages.helpers import servers
from tests.support.programs import require

BROKEN = "print(nope)\n"
PROGRAMS = ["pyright-langserver", "ty"]


def environment(folder, *modules):
    """Returns its site-packages."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for module in modules:
        (packages / f"{module}.py").touch()
    return packages


def verdict(ws, path, **env):
    done = ws.run("query", "diagnostics", path, env={k: str(v) for k, v in env.items()})
    return done.stdout + done.stderr


def test_each_project_is_judged_by_the_checker_that_it_configures(ws):
    ws.install("pyright-langserver")
    tables = {"a": "[tool.ty]", "b": "[tool.pyright]", "c": "[tool.basedpyright]", "a/inner": ""}
    for folder, table in tables.items():
        ws.seed({f"{folder}/pyproject.toml": table, f"{folder}/app.py": BROKEN})

    assert "[ty] unresolved-reference" in verdict(ws, "a/app.py")
    assert "[ty] unresolved-reference" in verdict(ws, "a/inner/app.py")
    assert "[Pyright] reportUndefinedVariable" in verdict(ws, "b/app.py")
    missing = verdict(ws, "c/app.py")
    assert "unknown" in missing and "settings for basedpyright, which is not installed" in missing
    assert set(servers(ws)) == {("python", "a"), ("python", "b"), ("python", "c")}


def test_a_checker_is_found_once_it_is_installed_in_the_projects_environment(ws):
    ws.install("node")
    ws.seed({"pyrightconfig.json": "{}", "app.py": BROKEN})
    packages = environment(ws.home / "env")
    assert "not installed" in verdict(ws, "app.py", VIRTUAL_ENV=ws.home / "env")

    (ws.home / "env/bin/pyright-langserver").symlink_to(require("pyright-langserver"))
    (packages / "pyright").mkdir()
    assert "reportUndefinedVariable" in verdict(ws, "app.py")


def test_the_users_own_choice_of_server_stands(ws):
    ws.seed({"pyrightconfig.json": "{}", "app.py": BROKEN})
    assert "[ty]" in verdict(ws, "app.py", LSPTAPE_PYTHON_CMD=f"{require('ty')} server")


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_session_has_its_own_environment_and_sees_installs_into_it(ws, program):
    ws.install(program)
    ws.seed({"pyproject.toml": "", "app.py": "import dep\n"})
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PATH"):
        packages = environment(prefix := ws.home / name)
        if name == "CONDA_PREFIX":
            (prefix / "pyvenv.cfg").rename(prefix / "bin/pyvenv.cfg")  # Only Python looks there.
        env = {
            "LSPTAPE_SESSION": name,
            name: f"{prefix}/bin:{ws.bin}" if name == "PATH" else prefix,
        }
        assert "Error (1:8)" in verdict(ws, "app.py", **env), name
        (packages / "dep.py").touch()
        assert verdict(ws, "app.py", **env) == "app.py: clean\n", name


@pytest.mark.parametrize(
    ("program", "file", "text"),
    [
        ("ty", "ty.toml", 'environment.python = "../home/named/bin/python"'),
        (PROGRAMS[0], "pyrightconfig.json", '{"venvPath": "../home", /**/ "venv": "named",}'),
    ],
)
def test_an_environment_that_the_project_names_comes_first(ws, program, file, text):
    ws.install(program)
    ws.seed({file: text, "app.py": "import dep\n"})
    packages = environment(ws.home / "named")
    environment(ws.home / "active", "dep")
    assert "Error (1:8)" in verdict(ws, "app.py", VIRTUAL_ENV=ws.home / "active")
    (packages / "dep.py").touch()
    assert verdict(ws, "app.py") == "app.py: clean\n"


def test_an_active_environment_beats_the_projects_unless_it_is_another_projects(ws):
    ws.seed({"a/pyproject.toml": "", "b/pyproject.toml": "", "b/app.py": "import b_dep\n"})
    environment(ws.root / "a/.venv")
    environment(ws.root / "b/.venv", "b_dep")
    environment(ws.home / "active")
    assert "clean" in verdict(ws, "b/app.py", VIRTUAL_ENV=ws.root / "a/.venv")
    assert "Error" in verdict(ws, "b/app.py", VIRTUAL_ENV=ws.home / "active", LSPTAPE_SESSION="2")


def test_the_bundled_ty_does_not_lend_a_project_lsptapes_own_packages(ws):
    shim = ws.bin / "python3"
    environment(ws.home / "managed")
    shim.write_text(f'#!/bin/sh\nexec {ws.home}/managed/bin/python "$@"\n')
    shim.chmod(0o755)
    ws.seed({"app.py": "import lsprotocol\n"})
    assert "Cannot resolve imported module" in verdict(ws, "app.py")


def test_sessions_share_a_server_unless_they_differ_in_what_it_reads(ws):
    ws.seed({"app.py": "import dep\n"})
    (ws.home / "dep.py").touch()
    assert "Error" in verdict(ws, "app.py")
    assert "Error" in verdict(ws, "app.py", LSPTAPE_SESSION="2", COLUMNS=80, GOFLAGS="-tags=x")
    assert len(ws.ask("status")["data"]["servers"]) == 1
    assert "clean" in verdict(ws, "app.py", LSPTAPE_SESSION="3", PYTHONPATH=ws.home)


@pytest.mark.parametrize(
    ("program", "table"), [("ty", "tool.ty.src"), ("pyright-langserver", "tool.pyright")]
)
def test_an_excluded_file_is_unknown_on_every_path(ws, program, table):
    ws.install(program)
    user = "from price import price\n\nprice(1)\n"
    ws.seed({"pyproject.toml": f'[{table}]\nexclude = ["old"]', "old/a.py": user, "till.py": user})
    ws.seed({"price.py": "def price(n): ...\n"})
    cause = "settings leave it out"

    assert cause in (found := ws.query("findReferences", "price.py", 1, 5))
    assert "till.py:3:1" in found and "old/a.py" in found
    told = ws.edit("price.py", "def price(n, tax): ...\n") + ws.query("diagnostics")
    assert "## till.py" in told and "## old/a.py" not in told and cause in told
    assert cause in (told := ws.edit("old/b.py", BROKEN) + ws.turn()) and "nope" not in told
    for answer in (ws.check("old/b.py"), ws.query("diagnostics", "old/b.py")):
        assert cause in answer and "nope" not in answer and "clean" not in answer


FILES = [
    "a.py", "src/b.py", "src/b_pb2.py", "src/gen/c.py", "src/gen/keep.py", "src/x/gen/d.py",
    "dist/e.py", "src/dist/f.py", ".hidden/g.py", "tests/t1.py", "tests/t2.py", "[id]/h.py",
]  # fmt: skip
LISTS = [
    'exclude = ["gen", "src/gen/", "**/*_pb2.py"]',
    'include = ["./src", "tests/t?.py"]\nexclude = ["src/**/gen"]',
    'exclude = ["src/gen/*", "!src/gen/keep.py", "!**/dist/", "tests/t[2-9].py", "[id]"]',
]


@pytest.mark.parametrize("lists", LISTS)
@pytest.mark.parametrize("checker", ["ty", "pyright"])
def test_the_files_left_out_are_those_that_the_command_line_leaves_out(ws, checker, lists):
    ws.install(checker)
    ws.seed(dict.fromkeys(FILES, BROKEN))
    if checker == "ty":
        ws.write("ty.toml", f"[src]\n{lists}")
    else:
        ws.write("pyrightconfig.json", '{"extends": "base.toml"} // Shared.')
        ws.write("base.toml", f'[tool.pyright]\nignore = ["a.py"]\n{lists}')
    command = [checker, *(["check"] if checker == "ty" else [])]
    output = subprocess.run(command, cwd=ws.root, env=ws.env, capture_output=True, text=True).stdout

    excludes = (ty_settings if checker == "ty" else pyright_settings)(str(ws.root), "").excludes
    judged = [path for path in FILES if not excludes(str(ws.root), path, "")]
    assert judged and judged == [path for path in FILES if f"{path}:1:7" in output]
