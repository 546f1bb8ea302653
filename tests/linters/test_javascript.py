"""ESLint, Biome and oxlint, each beside TypeScript. CI replays their cassettes."""

import json
import re
from typing import NamedTuple

import psutil
import pytest

from lsptape.recorder.languages.linters.eslint import MAX_WORKERS
from tests.languages.helpers import servers, told
from tests.support.programs import TOOLS
from tests.support.workspace import wait_until

pytestmark = pytest.mark.heavy

ESLINT = """export default [
  { ignores: ["built/"] },
  { rules: { "no-debugger": "LEVEL", "no-undef": "error", "no-var": "error", semi: "error" } },
];
"""
BIOME = {
    "files": {"includes": ["**", "!built"]},
    "linter": {
        "rules": {
            "recommended": False,
            "correctness": {"noUndeclaredVariables": "error"},
            "suspicious": {"noDebugger": "LEVEL", "noVar": "error"},
        }
    },
}
OXLINT = {
    "ignorePatterns": ["built"],
    "rules": {"no-debugger": "LEVEL", "no-undef": "error", "no-var": "error"},
}
OLD = "// @ts-check\ndebugger;\n"


class Linter(NamedTuple):
    name: str
    file: str
    text: str

    def config(self, level="error"):
        return self.text.replace("LEVEL", level)


LINTERS = [
    Linter("eslint", "eslint.config.mjs", ESLINT),
    Linter("biome", "biome.json", json.dumps(BIOME)),
    Linter("oxlint", ".oxlintrc.json", json.dumps(OXLINT)),
]
each_linter = pytest.mark.parametrize("linter", LINTERS, ids=lambda linter: linter.name)


def places(answer):
    return sorted(line.split("[")[0].strip() for line in answer.splitlines() if line[:2] == "  ")


@each_linter
def test_an_agents_edits(ws, linter):
    ws.install(linter.name, "typescript-language-server")
    ws.seed({linter.file: linter.config(), "a.js": OLD, "built/a.js": f"{OLD}export {{}};\n"})
    ws.seed({"b.js": "export const b = 1;\n"})
    ws.run("trust")
    assert ws.check("b.js", "built/a.js") == "b.js: clean\nbuilt/a.js: clean"

    ws.edit("a.js", f"{OLD}/* é😀 */ var   total = nothing\nexport {{ total }};\n", autodiag=False)
    held = ws.turn(stopping=True)
    assert places(held) == ["Error (3:10)", "Error (3:24)"]
    assert "(3:24) [typescript]" in held
    assert "(2:1)" in (later := ws.turn()) and "(already there)" in later
    assert "redundant" in ws.verdicts("a.js")
    assert ws.query("goToDefinition", "a.js", 4, 10).startswith("a.js:3:16")

    fixes = ws.query("codeAction", "a.js", 3)
    title = next(t for t in fixes.split('"')[1::2] if "var" in t.lower() and "isable" not in t)
    ws.apply("codeAction", "a.js", 3, query=title)
    assert "var" not in ws.read("a.js") and "é😀 */ " in ws.read("a.js")
    ws.write("a.js", "export const total = 1;\n")
    assert ws.check("a.js") == "a.js: clean"
    ws.keep(f"linter-{linter.name}")
    assert {p.name for p in ws.root.iterdir()} == {".git", linter.file, "a.js", "b.js", "built"}


@each_linter
def test_its_configuration_is_followed_and_no_checker_is_needed(ws, linter):
    ws.install(linter.name, "node")
    assert "found the planted error" in ws.run("doctor", linter.name).stdout
    file = "web/[id] é.js"
    ws.seed({file: "\ufeffdebugger;\r\ndebugger;\r\n"})
    ws.run("trust")
    assert places(ws.check(file)) == []

    ws.write(f"web/{linter.file}", linter.config())
    assert places(found := ws.check(file)) == ["Error (1:1)", "Error (2:1)"]
    assert "unknown: No language server" in found
    ws.write(f"web/{linter.file}", linter.config("warn"))
    assert places(ws.check(file)) == ["Warning (1:1)", "Warning (2:1)"]
    ws.write(f"web/{linter.file}", linter.config()[:-4])
    assert f"{linter.name} did not lint it: " in (found := ws.check(file)) and not places(found)
    ws.write(f"web/{linter.file}", linter.config())
    assert "ebugger" in told(ws, file, "debugger;\n", "(1:1)")


@each_linter
def test_a_commands_first_change_is_told_from_what_was_there(ws, linter):
    ws.install(linter.name, "node")
    ws.seed({linter.file: linter.config(), "src/a.js": OLD})
    ws.run("trust")
    ws.turn()
    ws.ask("shell_started", command_id="c")
    ws.write("src/a.js", f"{OLD}debugger;\n")
    ws.ask("shell_finished", command_id="c")
    assert places(ws.turn(stopping=True)) == ["Error (3:1)"]


@pytest.mark.parametrize("linter", LINTERS[:2], ids=lambda linter: linter.name)
def test_a_folder_that_the_root_ignores_is_linted_only_by_a_script_of_its_own(ws, linter):
    ws.install(linter.name, "node")
    files = ["built/a.js", "built/deep/a.js", "web/a.js"]
    ws.seed({each.replace("a.js", linter.file): linter.config() for each in ("a.js", *files)})
    ws.seed(dict.fromkeys(files, OLD))
    ws.run("trust")
    ws.configure("rules.json", {"check_timeout_ms": 100_000})

    def linted():
        answers = {each: ws.check(each) for each in files}
        assert not any(re.search("did not lint|Not linted", each) for each in answers.values())
        return [each for each in files if places(answers[each])]

    assert linted() == ["web/a.js"]
    ws.write("built/package.json", json.dumps({"scripts": {"lint": f"{linter.name} ."}}))
    assert linted() == files
    ws.write(linter.file, linter.config().replace("built", "web"))
    assert linted() == files[:2]


MARK = 'import fs from "node:fs";\nfs.writeFileSync("ran", "");\n'


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("eslint", {"eslint.config.mjs": f"{MARK}export default [{{}}];\n"}),
        (
            "oxlint",
            {
                ".oxlintrc.json": '{"extends": ["./base.json"]}',
                "base.json": '{"jsPlugins": ["./plugin.mjs"]}',
                "plugin.mjs": f'{MARK}export default {{ meta: {{ name: "own" }}, rules: {{}} }};\n',
            },
        ),
    ],
)
def test_the_projects_code_waits_for_trust(ws, name, files):
    ws.install(name)
    ws.seed(files | {"a.js": ""})
    assert f"Waiting: {name}: " in ws.run("status").stdout
    assert "`lsptape trust`" in ws.check("a.js")
    assert not (ws.root / "ran").exists()

    ws.run("trust")
    assert not re.search("did not lint|Not linted", ws.check("a.js"))
    assert (ws.root / "ran").exists()


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_linked_configuration_waits_for_trust_too(ws, is_committed):
    ws.install("oxlint")
    ws.seed({".oxlintrc.json": "{}", "a.js": "", "web/real.txt": '{"jsPlugins": ["./own.mjs"]}'})
    (ws.root / "web/.oxlintrc.json").symlink_to("real.txt")
    if is_committed:
        ws.git("add", ".")
        ws.git("commit", "-qm", "start")
    assert "web/.oxlintrc.json can run this workspace's own code" in ws.check("a.js")


def test_eslint_follows_what_its_configuration_imports_and_suppresses(ws):
    ws.install("eslint")
    config = 'import rules from "./rules.mjs";\nconsole.log("hi");\nexport default [{ rules }];\n'
    ws.seed({"eslint.config.mjs": config, "rules.mjs": "export default {};\n", "a.js": OLD})
    ws.run("trust")
    assert "lint" not in ws.check("a.js")
    ws.write("rules.mjs", 'export default { "no-debugger": "error" };\n')
    assert places(ws.check("a.js")) == ["Error (2:1)"]

    ws.write("eslint-suppressions.json", '{"a.js": {"no-debugger": {"count": 1}}}')
    assert "lint" not in ws.check("a.js")
    ws.write("a.js", OLD * 2)
    assert places(ws.check("a.js")) == ["Error (2:1)", "Error (4:1)"]

    ws.seed({"web/eslint.config.mjs": LINTERS[0].config(), "web/a.js": OLD, "web/b.js": OLD})
    ws.write("eslint-suppressions.json", '{"web/a.js": {"no-debugger": {"count": 1}}}')
    assert "lint" not in ws.check("web/a.js")
    assert places(ws.check("web/b.js")) == ["Error (2:1)"]


def test_eslint_judges_by_the_types_that_other_files_have_now(ws):
    ws.install("node")
    (ws.root / "node_modules").symlink_to(TOOLS / "linters/node_modules")
    config = """import ts from "typescript-eslint";
    export default [ts.configs.base, {
      files: ["*.ts"],
      languageOptions: { parserOptions: { projectService: true } },
      rules: { "@typescript-eslint/no-floating-promises": "error" },
    }];"""
    ws.env["CI"] = "true"
    ws.configure("rules.json", {"check_timeout_ms": 100_000})
    ws.seed({"eslint.config.mjs": config, "tsconfig.json": '{"compilerOptions": {"lib": ["es6"]}}'})
    ws.seed(
        {"a.ts": 'import { save } from "./b";\nsave();\n', "b.ts": "export function save() {}\n"}
    )
    ws.run("trust")
    assert "lint" not in ws.check("a.ts")
    ws.write("b.ts", "export async function save() {}\n")
    assert "no-floating-promises" in ws.check("a.ts")

    ws.write("a.ts", 'import { load } from "./lib/c";\nload();\nsend();\n')
    assert "lint" not in ws.check("a.ts")
    ws.write("lib/c.ts", "export async function load() {}\n")
    assert places(ws.check("a.ts")) == ["Error (2:1)"]
    ws.write("lib/globals.d.ts", "declare function send(): Promise<void>;\n")
    assert places(ws.check("a.ts")) == ["Error (2:1)", "Error (3:1)"]


def test_eslint_keeps_few_workers_and_every_finding(ws):
    ws.install("eslint")
    files = [f"packages/{name}/a.js" for name in "abcde"]
    ws.seed({each.replace("a.js", LINTERS[0].file): LINTERS[0].config() for each in files})
    ws.seed(dict.fromkeys(files, OLD))
    ws.run("trust")
    ws.configure("rules.json", {"check_timeout_ms": 100_000})

    def workers():
        running = (row["pid"] for (name, _), row in servers(ws).items() if name == "eslint")
        return sum(len(psutil.Process(pid).children()) for pid in running)

    assert places(ws.check(*files)) == ["Error (2:1)"] * 5
    wait_until(lambda: workers() == MAX_WORKERS)
    for each in files:
        ws.edit(each, f"{OLD}debugger;\n", autodiag=False)
    assert places(ws.check(*files)) == ["Error (2:1)"] * 5 + ["Error (3:1)"] * 5
    assert all(each in ws.query("diagnostics") for each in files)
    wait_until(lambda: workers() == MAX_WORKERS)


@pytest.mark.parametrize("rules", [".eslintignore", "web/.eslintignore", "web/.gitignore"])
def test_oxlint_follows_its_ignore_files(ws, rules):
    ws.install("oxlint")
    ws.seed({".oxlintrc.json": LINTERS[2].config(), "web/a.js": OLD, "web/b.js": OLD})
    ws.seed({rules: "a.js\n"})
    assert places(ws.check("web/a.js", "web/b.js")) == ["Error (2:1)"]
    ws.write(rules, "")
    assert places(ws.check("web/a.js")) == ["Error (2:1)"]
    (ws.root / rules).unlink()
    assert places(ws.check("web/b.js")) == ["Error (2:1)"]
    ws.write(rules, "b.js\n")
    assert places(ws.check("web/b.js")) == []


def test_oxlint_passes_over_minified_files(ws):
    ws.install("oxlint")
    minified, other = ["a.min.js", "a-min.js", "a_min.ts"], "b.min.d/admin.js"
    ws.seed({".oxlintrc.json": LINTERS[2].config()} | dict.fromkeys([*minified, other], OLD))
    assert places(ws.check(other)) == ["Error (2:1)"]
    assert places(ws.check(*minified)) == []


def test_biome_lints_markup_and_styles(ws):
    ws.install("biome", "node")
    image = '<img src="a.png">\n'
    files = {"a.html": image, "a.htm": image, "a.svg": "<svg></svg>\n", "a.scss": "a { colr: 0 }\n"}
    ws.seed({"biome.json": "{}"} | files)
    assert [name for name in files if "[biome]" not in ws.check(name)] == []
