"""Breakage in other files, and changes that no edit tool reported, on real servers."""

import sysconfig
import venv
from typing import NamedTuple

import pytest

from tests.support.blocks import unfolded
from tests.support.workspace import wait_until


class Project(NamedTuple):
    programs: list[str]
    files: dict[str, str]
    library: str
    importer: str
    # Replacing the first with the second in the library breaks the importer.
    breaking: tuple[str, str]


TYPESCRIPT = Project(
    ["typescript-language-server"],
    {
        "tsconfig.json": '{"compilerOptions": {"strict": true}}\n',
        "src/sums.ts": "export function add(a: number) {\n  return a;\n}\n",
        "src/index.ts": 'export * from "./sums";\n',
        "src/app.ts": 'import { add } from ".";\n'
        "export const a = add(1);\nexport const b = older;\n",
    },
    "src/sums.ts",
    "src/app.ts",
    ("a: number", "a: string"),
)
PYTHON = Project(
    ["pyright-langserver"],
    {
        "shop/__init__.py": "from .sums import add as add\n",
        "shop/sums.py": "def add(a: int):\n    return a\n",
        "app.py": "from shop import add\n\nadd(1)\nprint(older)\n",
    },
    "shop/sums.py",
    "app.py",
    ("a: int", "a: str"),
)
GO = Project(
    ["gopls", "go"],
    {
        "go.mod": "module example.invalid/shop\n\ngo 1.21\n",
        "sums/sums.go": "package sums\n\nfunc Add(a int) any { return a }\n",
        "main.go": 'package main\n\nimport "example.invalid/shop/sums"\n\n'
        "func main() {\n\tsums.Add(1)\n\tprintln(older)\n}\n",
    },
    "sums/sums.go",
    "main.go",
    ("a int", "a string"),
)
RUST = Project(
    ["rust-analyzer", "cargo", "rustc", "cc"],
    {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
        ".gitignore": "target\nCargo.lock\n",
        "src/sums.rs": "pub fn add(_a: i32) {}\n",
        "src/main.rs": "mod sums;\n\nfn main() {\n    sums::add(1);\n"
        "}\n\nfn _moved(older: String) {\n    drop(older);\n    drop(older);\n}\n",
    },
    "src/sums.rs",
    "src/main.rs",
    ("_a: i32", "_a: i32, _b: i32"),
)
PROJECTS = {
    "typescript": TYPESCRIPT,
    "pyright": PYTHON,
    "ty": PYTHON._replace(programs=["ty"]),
    "go": GO,
    "rust": RUST,
}


def rows(text):
    return [line for line in unfolded(text).splitlines() if line.startswith("  Error")]


@pytest.mark.parametrize("name", PROJECTS)
def test_an_importer_that_nobody_opened(ws, name):
    project = PROJECTS[name]
    ws.install(*project.programs)
    ws.seed(project.files)
    library = project.files[project.library]
    assert not rows(ws.query("diagnostics", project.library))

    for _ in range(2):  # Broken, mended, and broken the same way again.
        assert ws.edit(project.library, library.replace(*project.breaking)) == ""
        heard = wait_until(ws.turn, 10)
        assert f"## {project.importer}" in heard
        assert len(rows(heard)) == 1
        assert "older" not in rows(heard)[0]
        resolved = ws.verdicts(project.importer).count("resolved")
        assert ws.edit(project.library, library) == ""
        wait_until(lambda n=resolved: ws.verdicts(project.importer).count("resolved") > n)
        assert ws.turn() == ""
    ws.keep(f"importer-{name}")


@pytest.mark.parametrize("name", PROJECTS)
def test_deleting_a_module_breaks_its_importer(ws, name):
    project = PROJECTS[name]
    ws.install(*project.programs)
    ws.seed(project.files)
    ws.check(project.library)

    (ws.root / project.library).unlink()
    assert ws.ask("edited", project.library)["text"] == ""
    assert "sums" in wait_until(ws.turn, 10)


@pytest.mark.parametrize("name", PROJECTS)
def test_answers_match_the_disk(ws, name):
    project = PROJECTS[name]
    ws.install(*project.programs)
    ws.seed(project.files)
    library = project.files[project.library]
    suffix = project.library.rpartition(".")[2]
    others = [path for path in project.files if path.endswith(suffix) and path != project.library]

    def errors():
        return rows(ws.check(*others))

    before = errors()
    assert len(before) == 1
    for _ in range(3):
        ws.write(project.library, library.replace(*project.breaking))
        assert len(errors()) == 2
        ws.write(project.library, library)
        assert errors() == before
        (ws.root / project.library).rename(ws.folder / "away")
        assert errors() != before
        (ws.folder / "away").rename(ws.root / project.library)
        assert errors() == before


SETTINGS = {
    "typescript-language-server": (
        {"a.ts": "export function f(x) {\n  return x;\n}\n"},
        "tsconfig.json",
        '{"compilerOptions": {"strict": %s}}',
    ),
    "pyright-langserver": (
        {"a.py": "import os\n"},
        "pyrightconfig.json",
        '{"reportUnusedImport": %s}',
    ),
}


@pytest.mark.parametrize("program", SETTINGS)
def test_a_change_of_settings_reaches_the_next_answer(ws, program):
    files, settings, template = SETTINGS[program]
    ws.install(program)
    ws.seed(files)
    for strict in (False, True, False):
        ws.write(settings, template % str(strict).lower())
        assert len(rows(ws.check(*files))) == strict


DEPENDENCIES = {
    "typescript-language-server": (
        {"tsconfig.json": "{}", "a.ts": 'export { salt } from "salt";\n', "node_modules/.keep": ""},
        {"node_modules/salt/index.d.ts": "export const salt: number;\n"},
    ),
    "ty": (
        {"a.py": "import salt\n"},
        {f".venv/lib/python{sysconfig.get_python_version()}/site-packages/salt.py": ""},
    ),
}


@pytest.mark.parametrize("program", DEPENDENCIES)
def test_an_installed_dependency_reaches_the_next_answer(ws, program):
    files, installed = DEPENDENCIES[program]
    ws.install(program)
    ws.seed(files | {".gitignore": "node_modules\n.venv\n"})
    venv.create(ws.root / ".venv", symlinks=True)
    (source,) = (path for path in files if path.startswith("a."))
    assert "salt" in rows(ws.check(source))[0]
    ws.seed(installed)
    assert not rows(ws.check(source))


def test_a_server_that_only_pushes_sees_a_changed_header(ws):
    ws.install("clangd")
    ws.seed({"a.h": "int one(int);\n", "a.c": '#include "a.h"\nint two(void) { return one(1); }\n'})
    assert not rows(ws.check("a.c"))
    ws.write("a.h", "int one(int, int);\n")
    assert "few arguments" in wait_until(lambda: rows(ws.check("a.c")), 10)[0]


def test_a_rust_file_in_no_crate_is_not_clean(ws):
    ws.install(*RUST.programs)
    ws.seed(RUST.files | {"src/stray.rs": 'fn _f() -> i32 {\n    "text"\n}\n'})
    assert "src/stray.rs: unknown: it is in no crate" in ws.query("diagnostics", "src/stray.rs")


def test_git_commands_make_errors_appear_and_clear(ws):
    ws.install("ty")
    ws.seed({"sums.py": "def add(): ...\n", "app.py": "from sums import add\n\nadd()\n"})
    ws.git("add", ".")
    ws.git("commit", "-m", "works")
    assert ws.check("app.py") == "app.py: clean"
    ws.git("mv", "sums.py", "maths.py")
    assert "`sums`" in rows(ws.check("app.py"))[0]
    ws.git("commit", "-m", "broken")
    ws.git("checkout", "HEAD~")
    assert ws.check("app.py") == "app.py: clean"
