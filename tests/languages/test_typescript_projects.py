"""A tsconfig is judged as `tsc` judges it, and a file in the project that holds it."""

import json
from itertools import groupby

import pytest

from tests.languages.helpers import TYPESCRIPT_7, sent, told
from tests.live.test_sweeps import broken
from tests.support.programs import TOOLS

WRONG = "export const a: string = 1;\n"
# Only a project with `noUncheckedIndexedAccess` finds fault with it.
UNCHECKED = "export const first = (all: number[]): number => all[0];\n"
STRICT = {"strict": True, "noUncheckedIndexedAccess": True}


@pytest.fixture(params=[["typescript-language-server"], TYPESCRIPT_7[1:]], ids=["5", "7"])
def ts(ws, request):
    ws.install(*request.param)
    ws.configure("rules.json", {"check_timeout_ms": 90_000})
    return ws


def config(options=(), **more):
    return json.dumps({"compilerOptions": {"types": [], "lib": ["es5"], **dict(options)}, **more})


def test_check_agrees_with_tsc_on_a_tsconfig(ts):
    faults = {
        "option": ('\ufeff{\r\n  "compilerOptions": {"strikt": true}}', "(2:23) [tsc] 5025"),
        "value": (config({"target": "es1"}), "6046"),
        "extends": (config(extends="./none.json"), "5083"),
        "syntax": ('{"files": ["a.ts"] "include": []}', "1005"),
        "inputs": (config(include=["src"]), "18003"),
    }
    for name, (text, _) in faults.items():
        ts.seed({f"{name}/tsconfig.json": text, f"{name}/a.ts": ""})
    ts.seed(
        {"good/tsconfig.json": config(), "good/a.ts": "const = ;", "c/tsconfig.base.json": "{}"}
    )

    for name, (_, wanted) in faults.items():
        verdict = ts.check(f"{name}/tsconfig.json")
        assert wanted in verdict and verdict.count("Error (") == 1
    for path in ("good/tsconfig.json", "c/tsconfig.base.json"):
        assert ts.check(path) == f"{path}: clean"


def test_an_agent_hears_of_the_tsconfig_that_it_broke(ts):
    older = config({"older": True}, extends="../shared/base.json")
    ts.seed({"shared/base.json": "{}", "app/tsconfig.json": older, "app/a.ts": ""})
    ts.seed({"other/tsconfig.json": config(), "other/a.ts": ""})
    ts.ask("announce", "shared/base.json")

    heard = told(ts, "shared/base.json", '{"compilerOptions": {"newer": 1}}', "'newer'")
    assert "In ../shared/base.json: Unknown compiler option 'newer'" in heard
    assert "older" not in heard
    assert "Covered: 1 tsconfig file; 1 more cannot be affected." in ts.query("diagnostics")
    assert "6046" in told(ts, "other/tsconfig.json", config({"target": "es1"}), "6046")


def test_a_file_is_judged_in_the_project_that_holds_it_from_elsewhere(ts):
    paths = {"paths": {"@x/*": ["../aliased/*"]}}
    ts.seed(
        {
            "app/tsconfig.json": config(STRICT, include=["src", "../named"]),
            "app/src/main.ts": "export {};\n",
            "named/a.ts": UNCHECKED,
            "cli/tsconfig.json": config(STRICT),
            "cli/main.ts": 'import "../imported";\n',
            "imported/index.ts": 'import "./deep.js";\n',
            "imported/deep.ts": UNCHECKED,
            "web/tsconfig.json": config(STRICT | paths),
            "web/main.ts": 'import "@x/b";\n',
            "aliased/b.ts": UNCHECKED,
            "loose/c.ts": UNCHECKED,
            "ci/tsconfig.lint.json": config(include=["../linted"]),
            "linted/d.ts": WRONG,
        }
    )

    for path in ("named/a.ts", "imported/deep.ts", "aliased/b.ts"):
        assert "Error (1:49)" in ts.check(path)
    assert ts.check("loose/c.ts") == "loose/c.ts: clean"
    assert ts.check("linted/d.ts") == "linted/d.ts: unknown: no tsconfig.json includes it"
    ts.write("cli/main.ts", 'import "../loose/c";\n')
    assert "Error (1:49)" in ts.check("loose/c.ts")
    ts.write("named/a.ts", f"\n{UNCHECKED}")
    assert "Error (2:49)" in ts.check("named/a.ts")


def test_a_sweep_judges_a_file_in_the_project_that_holds_it_from_elsewhere(ts):
    user = 'import { price } from "./price";\nexport const due: number = price;\n'
    ts.seed({"shared/price.ts": "export const price = 1;\n", "shared/due.ts": user})
    ts.seed({"app/tsconfig.json": config(STRICT, include=[".", "../shared"]), "app/a.ts": ""})
    ts.turn()

    ts.edit("shared/price.ts", "export const price = [1][0];\n")
    assert broken(ts.query("diagnostics")) == {"shared/due.ts"}


def test_a_sweep_takes_each_project_once_and_those_that_import_the_edit_first(ws):
    ws.install("typescript-language-server")
    ws.configure("rules.json", {"max_importers": 0})
    ws.seed({"tsconfig.json": config(), "lib/src/price.ts": "export const price = 1;\n"})
    ws.seed({"apart/src/a.ts": 'import "./price";\n', "apart/src/price.ts": ""})
    ws.seed(
        {"shop/src/a.ts": 'import "./b";\n', "shop/src/b.ts": 'import "../../lib/src/price";\n'}
    )
    for name in ("apart", "lib", "shop"):
        ws.seed({f"{name}/tsconfig.json": config(include=["src"])})
        ws.seed({f"{name}/stray.ts": 'import "../lib/src/price";\n'})
    ws.turn()

    ws.edit("lib/src/price.ts", "export const price = 2;\n")
    assert "Covered: 6 typescript files; 2 more cannot" in ws.query("diagnostics")
    opened = [
        each["params"]["textDocument"]["uri"]
        for each in sent(ws, "textDocument/didOpen", ws.server_tape())
    ]
    projects = ["root" if "stray" in uri else uri.split("/")[-3] for uri in opened]
    assert [name for name, _ in groupby(projects) if name != "lib"] == ["shop", "apart", "root"]


def test_older_hints_of_a_file_that_an_edit_broke_are_not_the_agents(ts, request):
    user = 'import { price } from "./price";\nexport function due(unused: 1) { return price; }\n'
    price = "export const price = 1;\n"
    ts.seed({"tsconfig.json": config(), "price.ts": price, "due.ts": user})
    ts.turn()

    ts.edit("price.ts", "export {};\n")
    assert broken(ts.query("diagnostics")) == {"due.ts"}
    ts.edit("price.ts", price)
    assert ts.query("diagnostics").startswith("Nothing outstanding in the 1 file(s)")
    if request.node.callspec.id == "5":
        ts.keep("importer-older-hints")


def test_a_file_is_judged_in_each_stricter_project_that_imports_it(ts):
    exports = '{"name": "@shop/named", "exports": {"./*": "./src/*.ts"}}'
    options = {"strict": True, "module": "esnext", "moduleResolution": "bundler"}
    aliased = {"paths": {"@x/*": ["../lib/*"]}}
    wrong = {
        "lib/relative.ts": UNCHECKED,
        "lib/aliased.ts": UNCHECKED,
        "lib/deep.ts": UNCHECKED,
        "lib/both.ts": WRONG,
        "named/src/a.ts": UNCHECKED,
        "lib/newer.ts": 'export const has = "a".includes("b");\n',
    }
    ts.seed(wrong | {"lib/unused.ts": UNCHECKED, "named/package.json": exports})
    ts.seed(
        {
            "lib/tsconfig.json": config(options | {"lib": ["es2015"]}),
            "named/tsconfig.json": config(options),
            "named/src/b.ts": 'import "../../lib/deep";\n',
            "app/tsconfig.json": config(options | STRICT | aliased | {"lib": ["es2015"]}),
            "app/main.ts": 'import "../lib/relative";\nimport "../lib/both";\n'
            'import "@x/aliased";\nimport "@shop/named/a";\nimport "@shop/named/b";\n',
            "old/tsconfig.json": config(options),
            "old/main.ts": 'import "../lib/newer";\n',
        }
    )
    (ts.root / "node_modules/@shop").mkdir(parents=True)
    (ts.root / "node_modules/@shop/named").symlink_to("../../named")

    verdicts = ts.check(*wrong, "lib/unused.ts")
    assert broken(verdicts) == set(wrong) and verdicts.count("Error (") == len(wrong)
    assert "lib/unused.ts: clean" in verdicts
    assert not [*ts.root.glob("*/*.js"), *ts.root.glob("*/*.tsbuildinfo")]
    ts.write("app/main.ts", "export {};\n")
    assert ts.check("lib/relative.ts") == "lib/relative.ts: clean"


def test_an_agent_hears_what_it_broke_for_a_stricter_project(ts):
    user = 'import { price } from "./price";\nexport const due: number = price;\n'
    ts.seed({"lib/tsconfig.json": config({"strict": True}), "lib/due.ts": user + UNCHECKED})
    ts.seed({"lib/price.ts": "export const price = 1;\n", "lib/spare.ts": UNCHECKED})
    ts.seed({"app/tsconfig.json": config(STRICT), "app/a.ts": 'import "../lib/due";\n'})
    ts.turn()

    ts.edit("lib/price.ts", "export const price = [1][0];\n")
    assert broken(ts.query("diagnostics")) == {"lib/due.ts"}
    assert (held := ts.turn(stopping=True)).count("Error (") == 1 and "Error (2:14)" in held
    ts.edit("app/a.ts", 'import "../lib/due";\nimport "../lib/spare";\n')
    assert broken(ts.query("diagnostics")) == {"lib/due.ts", "lib/spare.ts"}


def test_an_edit_does_not_wait_for_a_stricter_project(ts, request):
    ts.seed({"lib/tsconfig.json": config({"strict": True}), "lib/a.ts": UNCHECKED, "lib/b.ts": ""})
    ts.seed({"app/tsconfig.json": config(STRICT), "app/main.ts": 'import "../lib/a";\n'})
    ts.check("lib/b.ts")
    ts.turn()

    ts.edit("lib/a.ts", f"{UNCHECKED}\nexport const own: number = [1][0];\n")
    assert "Covered: " in ts.query("diagnostics")
    checks = [each.deferred for each in ts.events("checked") if each.path == "lib/a.ts"]
    assert (checks[0], checks[-1]) == (True, False)
    held = ts.turn(stopping=True)
    assert held.count("Error (") == 1 and "Error (1:" not in held
    if request.node.callspec.id == "5":
        ts.keep("importer-stricter")


def test_a_check_from_further_up_counts_unless_it_is_the_projects_base(ws):
    ws.install(*TYPESCRIPT_7[1:])
    relaxed = config({"noUncheckedIndexedAccess": False}, extends="../tsconfig.json")
    ws.seed({"tsconfig.json": config(STRICT), "own/tsconfig.json": config({"strict": True})})
    ws.seed({"relaxed/tsconfig.json": relaxed, "top.ts": ""})
    ws.seed(files := dict.fromkeys(["own/a.ts", "relaxed/a.ts"], UNCHECKED))
    assert broken(verdicts := ws.check(*files)) == {"own/a.ts"} and "a.ts: clean" in verdicts


def test_a_script_with_no_tsconfig_is_judged_alone(ts):
    script = "const rate = 1;\nfunction main() {}\n"
    sound = dict.fromkeys(["a.ts", "b.ts", "c.js"], script)
    sound |= {"base.ts": "const base = 1;\n", "d.ts": '/// <reference path="base.ts" />\nbase;\n'}
    ts.seed(sound | {"twice.ts": script + script, "borrows.ts": "rate;\n"})

    verdicts = ts.check(*sound, "twice.ts", "borrows.ts")
    assert broken(verdicts) == {"twice.ts", "borrows.ts"} and verdicts.count(": clean") == 5
    ts.edit("new.ts", script, session="agent")
    listing = ts.query("diagnostics", session="agent")
    assert "Error" not in listing and "Covered: 8 typescript files" in listing


def test_javascript_references_and_declarations(ts):
    typed = "/** @type {string} */\nexport const a = 1;\n"
    files = {
        "js/jsconfig.json": config({"checkJs": True}),
        "js/a.js": typed,
        "unchecked/tsconfig.json": config({"allowJs": True}),
        "unchecked/a.js": typed,
        "solution/tsconfig.json": config(files=[], references=[{"path": "tsconfig.app.json"}]),
        "solution/tsconfig.app.json": config({"composite": True, **STRICT}),
        "solution/a.ts": UNCHECKED,
        "lib/tsconfig.json": config({"declaration": True}),
        "lib/a.ts": "export const A = class { private x = 1; y = this.x };\n",
    }
    ts.seed(files)

    verdicts = ts.check("solution/tsconfig.json", *(p for p in files if not p.endswith(".json")))
    assert broken(verdicts) == {"js/a.js", "solution/a.ts", "lib/a.ts"}
    assert "unchecked/a.js: clean" in verdicts and "solution/tsconfig.json: clean" in verdicts


def install_typescript(ws, prefix):
    """TypeScript 7 is strict unless told otherwise, and the older ones are not."""
    ws.seed({".gitignore": "node_modules\n", "tsconfig.json": config()})
    ws.seed({"a.ts": "export const same = (x) => x;\n"})
    (ws.root / "node_modules").mkdir()
    (ws.root / "node_modules/typescript").symlink_to(TOOLS / prefix / "node_modules/typescript")


def test_a_project_on_typescript_7_is_not_judged_by_the_servers_older_one(ws):
    ws.install("typescript-language-server")
    install_typescript(ws, "ts7")
    assert "Error (1:22) [ts] 7006" in ws.check("a.ts")


def test_a_project_on_an_older_typescript_is_not_judged_by_7(ws):
    ws.install(*TYPESCRIPT_7[1:])
    install_typescript(ws, "node")
    verdict = ws.check("a.ts")
    assert verdict.startswith("a.ts: unknown") and "needs typescript-language-server" in verdict


def test_code_for_another_checker_is_not_judged(ts):
    typed = "export const f = (x: number) => x;\n"
    unknown = {
        "deno/a.ts": ('import "npm:chalk";\nDeno.exit();\n', "npm i -g deno"),
        "flow/a.js": (f"/**\n * @flow strict\n */\n{typed}", "Flow"),
        "vue/main.ts": ('export { default } from "./App.vue";\n', "imports a .vue file"),
    }
    judged = {"deno/node/a.ts": WRONG, "flow/b.js": f"{typed}// @flow\n"}
    ts.seed({"deno/deno.json": "{}", "deno/node/package.json": "{}"})
    ts.seed({"vue/tsconfig.json": config(), "vue/App.vue": "", "vue/B.svelte": ""})
    ts.seed(judged | {path: text for path, (text, _) in unknown.items()})

    for path, (_, cause) in unknown.items():
        assert (verdict := ts.check(path)).startswith(f"{path}: unknown") and cause in verdict
    assert broken(ts.check(*judged)) == set(judged)
    ts.ask("announce", "vue/new.ts", session="agent")
    ts.edit("vue/new.ts", unknown["vue/main.ts"][0], session="agent")
    listing = ts.query("diagnostics", session="agent")
    assert "Error" not in listing and "Not covered: vue/App.vue, vue/B.svelte" in listing
