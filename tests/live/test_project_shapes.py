"""Sweeps and searches where an import's name, a folder or git's root is not the whole story."""

import json
import subprocess

import pytest

from tests.languages.helpers import TYPESCRIPT_7
from tests.live.test_sweeps import broken, heard_at_steps, tsconfig
from tests.support.workspace import wait_until

PROGRAMS = {
    "typescript": ["typescript-language-server"],
    "typescript-7": TYPESCRIPT_7[1:],
    "ty": ["ty"],
    "pyright": ["pyright-langserver"],
}
GIT = "git -c user.name=test -c user.email=test@example.invalid"
ADD_TAX = "sed -i 's/n: int/n: int, tax: int/' price.py"
PYTHON = {
    "pyproject.toml": "",
    "price.py": "def price(n: int) -> int:\n    return n\n",
    "use.py": "from price import price\n\nprice(1)\n",
}
TYPESCRIPT = {
    "tsconfig.json": tsconfig(),
    "src/price.ts": "export function price(n: number) {\n  return n;\n}\n",
}
typescripts = pytest.mark.parametrize("server", ["typescript", "typescript-7"])


def user_of(module):
    return f'import {{ price }} from "{module}";\nprice(1);\n'


def shell(ws, command):
    env = ws.env | {"PATH": "/usr/bin:/bin"}
    subprocess.run(command, shell=True, cwd=ws.root, env=env, check=True, capture_output=True)


def start(ws, server, files, setup="true"):
    ws.install(*PROGRAMS[server])
    ws.seed(files)
    shell(ws, f"({setup}) && git add -A && {GIT} commit -m first")
    ws.turn()


def run(ws, command):
    ws.ask("shell_started")
    shell(ws, command)
    return ws.ask("shell_finished", command=command)["text"]


def listed(ws):
    listing = ws.query("diagnostics")
    assert "Covered: " in listing
    return broken(listing)


def test_a_running_ty_finds_a_new_package(ws):
    start(ws, "ty", PYTHON)
    ws.check("use.py")
    run(ws, "mkdir -p shop/till && cp price.py shop/till/__init__.py")
    ws.edit("use.py", "from shop.till import price\n\nprice(1)\n")
    assert listed(ws) == set()
    run(ws, "mv shop store")
    assert listed(ws) == {"use.py"}


@pytest.mark.parametrize("server", ["ty", "pyright"])
def test_a_new_file_that_shadows_a_module(ws, server):
    start(ws, server, PYTHON)
    ws.edit("price/__init__.py", "RATE = 1\n")
    assert listed(ws) == {"use.py"}


def test_a_deleted_declaration_file(ws):
    files = {"src/env.d.ts": "declare const PORT: number;\n", "src/a.ts": "PORT.toFixed();\n"}
    start(ws, "typescript", TYPESCRIPT | files)
    assert broken(heard_at_steps(ws, run(ws, "rm src/env.d.ts"))) == {"src/a.ts"}


def test_a_tracked_file_that_matches_an_ignore_pattern(ws):
    users = dict.fromkeys(["src/lib/kept.ts", "src/lib/built.ts"], user_of("../price"))
    files = TYPESCRIPT | users | {".gitignore": "lib\n"}
    start(ws, "typescript-7", files, "git add -f src/lib/kept.ts")
    run(ws, "sed -i 's/n: number/n: string/' src/price.ts")
    assert listed(ws) == {"src/lib/kept.ts"}


@typescripts
def test_files_that_only_a_tsconfig_names(ws, server):
    options = {"resolveJsonModule": True, "paths": {"@sizes": ["./src/data.json"]}}
    files = {
        "tsconfig.json": json.dumps(
            {"extends": "./config/base.json", "compilerOptions": options, "include": ["src"]}
        ),
        "config/base.json": '{"extends": "./rules"}',
        "config/rules.json": tsconfig(strict=False),
        "src/data.json": '{"size": 1}',
        "src/lax.ts": "export function f(x) { return x; }\n",
        "src/read.ts": 'import sizes from "@sizes";\nsizes.size;\n',
    }
    start(ws, server, TYPESCRIPT | files)
    ws.edit("src/data.json", '{"length": 1}')
    assert listed(ws) == {"src/read.ts"}
    ws.edit("config/rules.json", tsconfig())
    assert listed(ws) == {"src/read.ts", "src/lax.ts"}


@typescripts
def test_a_file_is_not_judged_by_a_laxer_project_that_imports_it(ws, server):
    files = {
        "app/tsconfig.json": json.dumps({"compilerOptions": {"strict": False, "noEmit": True}}),
        "app/main.ts": 'import { name } from "../lib/name";\nimport "../lib/b";\n',
        "lib/tsconfig.json": json.dumps({"compilerOptions": {"strict": True, "noEmit": True}}),
        "lib/name.ts": "export declare const name: string;\n",
    }
    users = dict.fromkeys(
        ("lib/a.ts", "lib/b.ts"), 'import { name } from "./name";\nname.length;\n'
    )
    start(ws, server, files | users)
    ws.check("app/main.ts")
    ws.edit("lib/name.ts", "export declare const name: string | null;\n")
    assert listed(ws) == set(users)


def test_an_untracked_file_that_is_moved_beside_a_checkout(ws):
    start(ws, "ty", {"use.py": PYTHON["use.py"]})
    ws.write("price.py", PYTHON["price.py"])
    ws.turn()
    run(ws, "git checkout -b topic && mv price.py cost.py")
    assert listed(ws) == {"use.py"}


def test_a_notebook_and_a_name_that_is_not_utf8_are_named_as_not_covered(ws):
    start(ws, "ty", PYTHON | {"till.ipynb": "{}", "caf\udce9.py": PYTHON["use.py"]})
    run(ws, ADD_TAX)
    listing = ws.query("diagnostics")
    assert "till.ipynb: the python server" in listing and "caf\ufffd.py: its name is not" in listing


def test_a_stash_may_hold_anyones_work(ws):
    start(ws, "ty", PYTHON)
    shell(ws, ADD_TAX)
    run(ws, f"{GIT} stash")
    assert broken(heard_at_steps(ws, run(ws, "git stash pop"))) == {"use.py"}
    assert ws.turn(stopping=True) == ""


def test_a_checkout_in_a_nested_repository_is_nobodys(ws):
    commit = f"git add -A && {GIT} commit -m next"
    setup = f"cd sub && git init && {commit} && git checkout -b tax && {ADD_TAX} && {commit}"
    start(ws, "ty", {"sub/price.py": PYTHON["price.py"]}, f"{setup} && git checkout -")
    run(ws, "git -C sub checkout tax")
    assert ws.verdicts("sub/price.py") == ["out_of_scope"]
    assert ws.events("edit") == []


@typescripts
def test_searches_cover_two_projects_in_one_folder(ws, server):
    references = [{"path": f"./tsconfig.{name}.json"} for name in ("app", "node")]
    files = {
        "tsconfig.json": json.dumps({"files": [], "references": references}),
        "tsconfig.app.json": tsconfig(),
        "tsconfig.node.json": tsconfig().replace('["src"]', '["vite.config.ts"]'),
        "vite.config.ts": user_of("./src/price") + "export function priceList() {}\n",
        "test/stray.ts": user_of("../src/price"),
    }
    start(ws, server, TYPESCRIPT | files)
    answer = ws.query("findReferences", "src/price.ts", symbol="price")
    assert "vite.config.ts:" in answer
    assert "(Not searched: test/stray.ts: no tsconfig.json includes it)" in answer
    assert "priceList" in ws.query("workspaceSymbol", query="price")


@typescripts
def test_references_follow_a_renaming_export_into_another_package(ws, server):
    files = {
        "core/tsconfig.json": tsconfig(),
        "core/src/price.ts": TYPESCRIPT["src/price.ts"],
        "core/src/index.ts": 'export { price as cost } from "./price";\n',
        "app/tsconfig.json": tsconfig(),
        "app/src/use.ts": 'import { cost } from "../../core/src";\ncost(1);\n',
    }
    start(ws, server, files)
    assert "app/src/use.ts:" in ws.query("findReferences", "core/src/price.ts", symbol="price")


@typescripts
def test_references_in_scripts_with_no_settings(ws, server):
    start(ws, server, {"a.js": "export function price(n) {}\n", "use.js": user_of("./a.js")})
    assert "use.js:" in ws.query("findReferences", "a.js", symbol="price")


@pytest.mark.parametrize(
    ("conflict", "conclusion"),
    [
        ("merge", f"{GIT} commit -am merged"),
        ("rebase", f"git add -A && GIT_EDITOR=true {GIT} rebase --continue"),
        ("merge", "git stash list"),
    ],
)
def test_a_command_that_resolves_a_conflict_badly(ws, conflict, conclusion):
    start(ws, "ty", PYTHON)
    commit = f"echo '# {{}}' >> price.py && {GIT} commit -am note"
    shell(ws, f"git branch side && {commit.format('theirs')}")
    shell(ws, f"git checkout side && {commit.format('ours')}")
    run(ws, f"{GIT} {conflict} - || true")
    assert ws.events("edit") == []
    run(ws, f"sed -i '/^[<=>]/d' price.py && {ADD_TAX} && {conclusion}")
    assert listed(ws) == {"use.py"}


def test_what_git_brings_into_a_nested_repository_is_nobodys(ws):
    ws.install("ty")
    ws.seed({f"shop/{path}": text for path, text in PYTHON.items()})
    commit = f"git add -A && {GIT} commit -m next"
    shell(ws, f"cd shop && git init && {commit} && {ADD_TAX} && {commit} && git checkout HEAD~")
    ws.write("update.sh", "git -C shop checkout -\n")
    ws.turn()
    run(ws, "sh update.sh")
    assert ws.events("command_ended")[-1].from_git == ["shop/price.py"]
    assert ws.events("edit") == []


def test_an_edit_that_is_committed_and_rebased_in_a_nested_repository_stays_the_agents(ws):
    ws.install("ty")
    ws.seed({f"shop/{path}": text for path, text in PYTHON.items()})
    commit = f"git add -A && {GIT} commit -m next"
    upstream = f"git checkout -b upstream && touch notes && {commit} && git checkout -"
    shell(ws, f"cd shop && git init && {commit} && {upstream}")
    ws.turn()
    run(ws, f"cd shop && {ADD_TAX} && {commit} && {GIT} rebase upstream")
    assert ws.events("command_ended")[-1].from_git == []
    assert "## shop/use.py" in wait_until(lambda: ws.turn(stopping=True))


def test_ty_is_asked_about_a_file_that_is_tracked_against_an_ignore_rule(ws):
    files = PYTHON | {".gitignore": "out/\n", "out/use.py": PYTHON["use.py"]}
    start(ws, "ty", files, "git add -f out")
    run(ws, ADD_TAX)
    assert listed(ws) == {"use.py", "out/use.py"}


def test_a_manifest_of_the_wrong_shape_loses_no_edit(ws):
    start(ws, "ty", PYTHON | {"pyproject.toml": "[project]\n"})
    run(ws, f"echo 'project = 1' > pyproject.toml && {ADD_TAX}")
    assert listed(ws) == {"use.py"}


def test_settings_that_another_project_extends(ws):
    files = {
        "app/pyrightconfig.json": '{"extends": "../config/team.json"}',
        "config/team.json": '{"extends": "rules.toml"} // For all apps.\n',
        "config/rules.toml": "[tool.pyright]\n",
        "app/a.py": "import os\n",
        "app/older.py": "older: str = 1\n",
    }
    start(ws, "pyright", files)
    rule = 'reportUnusedImport = "error"'
    run(ws, f"echo '{rule}' >> config/rules.toml")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"app/a.py"}


def test_a_base_of_any_name_may_have_comments(ws):
    ws.install("vscode-json-language-server", *PROGRAMS["typescript-7"])
    ws.seed({"tsconfig.json": '{"extends": "./a"}', "pyrightconfig.json": '{"extends": "b.json"}'})
    ws.seed(dict.fromkeys(["a.json", "b.json", "c.json"], "{} // Why.\n"))
    verdicts = ws.check("a.json", "b.json", "c.json")
    assert broken(verdicts) == {"c.json"} and verdicts.count(": clean") == 2


def test_a_tsconfig_loses_an_input_that_it_needs(ws):
    files = {"list/tsconfig.json": '{"files": ["a.ts", "b.ts"]}', "list/a.ts": "", "list/b.ts": ""}
    start(ws, "typescript-7", TYPESCRIPT | files | {"src/spare.ts": ""})
    run(ws, "rm src/spare.ts")
    assert "tsconfig" not in ws.events("edit")[-1].concerns
    run(ws, "rm src/price.ts list/b.ts")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"tsconfig.json", "list/tsconfig.json"}
