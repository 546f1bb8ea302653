"""Odd paths, odd texts, and workspaces that hold several projects, on real servers."""

import sys
import venv

import pytest

from lsptape.recorder.languages import rust, typescript
from lsptape.recorder.servers.roots import project_of
from lsptape.replay.render.navigation import INDEXING_NOTE
from tests.languages.helpers import places, servers, told
from tests.support.workspace import Workspace, wait_until

BOM = "\ufeff"


def test_one_identity_for_a_file_however_it_is_spelled(ws):
    ws.install("typescript-language-server")
    path = "my app/[id] #1 @é+%20/página.ts"
    text = 'import { dep } from "dep";\nexport const n: number = dep;\n'
    ws.seed({path: text, ".gitignore": "node_modules\n"})
    ws.write("node_modules/dep/index.d.ts", "export const dep: number;\n")
    link = ws.folder / "link"
    link.symlink_to(ws.root)

    assert ws.query("findReferences", link / path, symbol="n") == (
        f"{path}:2:14: export const n: number = dep;"
    )
    assert ws.query("goToDefinition", path, 2, symbol="dep") == (
        "node_modules/dep/index.d.ts:1:14: export const dep: number;"
    )
    heard = told(ws, link / path, text.replace("number", "string"), "Error (2:14)")
    assert heard.count("## ") == heard.count(f"## {path}") == 1
    assert ws.run("turn", cwd=link / "my app").stdout == ws.turn() == ""
    assert ws.run("query", "diagnostics", path, cwd=link).stdout.startswith(f"## {path}\n")


# Each has `name` at 1:12 and 3:12, `oops` at 4:12, and a form feed on line 2.
AWKWARD = {
    "ts": "/*😀é*/ let name = 1;\n\f\n/*😀é*/     name;\n/*😀é*/     oops;\nexport {};\n",
    "py": '_ = "😀é";  name = 1\n\f\n_ = "😀é";  name\n_ = "😀é";  oops\n',
    "sh": ': "😀é";    name=1\n: "\f"\n: "😀é"  "${name}"\n: "😀é"   "$oops"\n',
}


@pytest.mark.parametrize(
    ("suffix", "programs"),
    [
        ("ts", ["typescript-language-server"]),
        ("py", ["pyright-langserver"]),
        ("py", ["ty"]),
        ("py", ["pylsp"]),
        ("sh", ["bash-language-server", "shellcheck"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else value,
)
def test_columns_count_characters_in_and_out(ws, suffix, programs):
    ws.install(*programs)
    path, text = f"a.{suffix}", AWKWARD[suffix]
    if programs == ["pylsp"]:
        ws.env["LSPTAPE_PYTHON_CMD"] = "pylsp"
        text = text.replace("\f", "")  # pylsp itself takes a form feed for a line break.
    # A carriage return is part of a word in a shell script.
    ws.write(path, BOM + (text if suffix == "sh" else text.replace("\n", "\r\n")))

    assert places(ws.query("findReferences", path, 3, 12)) == [f"{path}:1:12", f"{path}:3:12"]
    assert ws.query("goToDefinition", path, 3, symbol="name") == (
        f"{path}:1:12: {text.splitlines()[0]}"
    )
    row = next(row for row in ws.query("diagnostics", path).splitlines() if "oops" in row)
    assert ("(4:11)" if suffix == "sh" else "(4:12)") in row


@pytest.mark.parametrize(
    ("suffix", "program"),
    [("ts", "typescript-language-server"), ("py", "pyright-langserver"), ("py", "ty")],
)
def test_the_first_answer_covers_files_that_were_never_opened(ws, suffix, program):
    defined, used = {
        "ts": ("export function add() {}\n", 'import {        add } from "./lib";\n'),
        "py": ("def             add(): ...\n", "from lib import add\n"),
    }[suffix]
    ws.install(program)
    ws.seed({"tsconfig.json": "{}", f"lib.{suffix}": defined, f"marked.{suffix}": BOM + used})
    ws.seed({f"user{number}.{suffix}": used for number in range(300)})

    first = ws.query("findReferences", f"lib.{suffix}", 1, 17)
    assert "(50 of 302 shown)" in first or first.endswith(INDEXING_NOTE)
    wait_until(lambda: f"marked.{suffix}:1:17" in ws.query("references", f"lib.{suffix}", 1, 17))


def environment(ws, folder):
    """A virtual environment with one package. Running its interpreter leaves a mark."""
    venv.create(ws.root / folder / ".venv", symlinks=True)
    packages = f"{folder}/.venv/lib/python3.{sys.version_info.minor}/site-packages"
    ws.write(f"{packages}/only_here/__init__.py", "VALUE: int = 1\n")
    ws.write(f"{packages}/only_here/py.typed", "")
    ws.write(f"{packages}/mark.pth", f"import os; os.makedirs('{ws.home}/{folder}', 511, True)\n")
    ws.write(f"{folder}/app.py", "import only_here\n\nprint(only_here.VALUE)\n")
    return f"{packages}/only_here/__init__.py"


@pytest.mark.parametrize("program", ["pyright-langserver", "basedpyright-langserver", "ty"])
def test_a_package_uses_its_own_venv_and_a_committed_one_is_never_run(ws, program):
    ws.install(program)
    environment(ws, "cloned")
    ws.git("add", "--force", "cloned")
    ws.git("commit", "-m", "Add an environment")
    dependency = environment(ws, "own")
    ws.write(".gitignore", ".venv\n")

    assert ws.query("goToDefinition", "own/app.py", 3, symbol="VALUE") == (
        f"{dependency}:1:1: VALUE: int = 1"
    )
    assert ws.query("diagnostics", "own/app.py") == "own/app.py: clean"
    assert ws.query("diagnostics", "cloned/app.py") == "cloned/app.py: clean"
    assert set(servers(ws)) == {("python", "own"), ("python", "cloned")}
    assert (ws.home / "own").exists() == (program != "ty")  # ty runs none.
    assert not (ws.home / "cloned").exists()


def test_a_package_uses_its_own_tsconfig(ws):
    ws.install("typescript-language-server")
    ws.seed(
        {
            "web/tsconfig.json": '{ "compilerOptions": { "paths": { "~/*": ["./lib/*"] } } }',
            "web/lib/one.ts": "export const one = 1;\n",
            "web/src/app.ts": 'export { one } from "~/one";\n',
        }
    )
    assert ws.query("diagnostics", "web/src/app.ts") == "web/src/app.ts: clean"
    assert ["typescript", "running", "."] in [
        row.split()[:3] for row in ws.run("status").stdout.splitlines()
    ]


def test_two_worktrees_never_hear_of_each_other(ws):
    ws.script()
    ws.write("a.txt", "fine\n")
    ws.git("add", ".")
    ws.git("commit", "-m", "Start")
    ws.git("worktree", "add", "trees/other")
    other = Workspace(ws.folder, name="project/trees/other")
    try:
        assert "## a.txt" in told(ws, "a.txt", "ERROR in the first\n", "in the first")
        assert "first" not in told(other, "a.txt", "ERROR in the second\n", "in the second")
        assert "second" not in ws.turn() + ws.query("diagnostics")
        assert "first" not in other.run("query", "diagnostics").stdout
        assert servers(ws)["scripted", "."]["pid"] != servers(other)["scripted", "."]["pid"]
    finally:
        other.close()


def test_one_instance_serves_a_go_workspace(ws):
    ws.install("gopls", "go")
    ws.seed(
        {
            "back/go.work": "go 1.22\n\nuse (\n\t./app\n\t./lib\n)\n",
            "back/lib/go.mod": "module lib\n\ngo 1.22\n",
            "back/lib/lib.go": "package lib\n\nfunc One() {}\n",
            "back/app/go.mod": "module app\n\ngo 1.22\n",
            "back/app/app.go": 'package app\n\nimport "lib"\n\nvar _ = lib.One\n',
        }
    )
    assert "back/app/app.go:5:13" in ws.query("findReferences", "back/lib/lib.go", symbol="One")
    assert ws.query("diagnostics", "back/app/app.go") == "back/app/app.go: clean"
    assert set(servers(ws)) == {("go", "back")}


def test_clangd_indexes_a_project_without_writing_in_it(ws):
    ws.install("clangd")
    command = '{{"directory": "{0}", "file": "{1}", "command": "cc -c {1}"}}'
    commands = ", ".join(command.format(ws.root, name) for name in ("a.c", "b.c"))
    ws.write("build/compile_commands.json", f"[{commands}]")
    ws.seed(
        {
            "a.c": "int one(void) { return 1; }\n",
            "b.c": "int one(void);\nint two(void) { return one(); }\n",
        }
    )
    wait_until(lambda: "b.c:2:24" in ws.query("findReferences", "a.c", symbol="one"))
    assert list(ws.root.rglob(".cache")) == []


@pytest.mark.parametrize(
    ("path", "project"),
    [
        ("rs/member/src/lib.rs", "rs"),
        ("rs/tools/apart/src/lib.rs", "rs/tools/apart"),
        ("rs/member/fuzz/src/lib.rs", "rs/member/fuzz"),
        ("broken/src/lib.rs", "broken"),
        ("loose.rs", ""),
        ("/elsewhere/lib.rs", ""),
        ("web/node_modules/dep/index.ts", "web"),
        ("web/packages/ui/index.ts", "web"),
        ("web/packages/pinned/index.ts", "web/packages/pinned"),
        ("site/index.ts", ""),
    ],
)
def test_the_project_of_a_file(ws, path, project):
    ws.seed(
        {
            "rs/Cargo.toml": '[workspace]\nmembers = ["member"]\nexclude = ["./tools/"]\n',
            "rs/member/Cargo.toml": "[package]\n",
            "rs/member/fuzz/Cargo.toml": "[package]\n[workspace]\n",
            "rs/tools/apart/Cargo.toml": "[package]\n",
            "broken/Cargo.toml": "[package\n",
            "web/package.json": "{}",
            "web/node_modules/dep/package.json": "{}",
            "web/node_modules/typescript/package.json": "{}",
            "web/packages/ui/package.json": "{}",
            "web/packages/pinned/package.json": "{}",
            "web/packages/pinned/node_modules/typescript/package.json": "{}",
            "site/package.json": "{}",
        }
    )
    spec = rust.RUST if path.endswith(".rs") else typescript.TYPESCRIPT
    assert spec.root(str(ws.root), project_of(str(ws.root), path, spec)) == project
