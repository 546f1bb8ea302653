"""The servers of test_more_languages.py, in the shapes that real projects have."""

import json
import socket
import subprocess

import pytest

from tests.languages import more_projects as more
from tests.languages.test_more_languages import set_up
from tests.languages.test_trust import STEP, commit, commit_script, has_run, marking_js
from tests.support.programs import TOOLS

pytestmark = pytest.mark.heavy
WRONG = 'export const one: number = "one";\n'
PROTO = 'syntax = "proto3";\n'


def verdicts(ws, *paths):
    """For each file, `clean`, or all that `check` says of it."""
    return [ws.query("diagnostics", path).removeprefix(f"{path}: ") for path in paths]


@pytest.fixture
def listener():
    """Its address, for a project to name. The test fails if anything connects to it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(BlockingIOError):
            server.accept()


def test_deno_and_node_each_judge_their_own(ws, listener):
    ws.install("deno", "typescript-language-server")
    ws.env |= dict.fromkeys(("NPM_CONFIG_REGISTRY", "JSR_URL"), f"http://{listener}/")
    ws.seed(
        {
            "package.json": "{}",
            "a.ts": 'export * from "./b";\n',
            "b.ts": "export const b = 1;\n",
            "edge/deno.json": '{"exclude": ["made"]}',
            "edge/a.ts": 'export * from "./b.ts";\n',
            "edge/b.ts": 'import { b } from "../b.ts";\nDeno.exit(b);\n',
            "edge/made/c.ts": WRONG,
            "edge/remote.ts": f'import "npm:a";\nimport "jsr:@a/b";\nimport "http://{listener}/c.ts";\n',
        }
    )
    assert verdicts(ws, "a.ts", "edge/a.ts", "edge/b.ts") == ["clean"] * 3
    excluded, remote = verdicts(ws, "edge/made/c.ts", "edge/remote.ts")
    assert excluded == "unknown: deno.json excludes it"
    assert remote.startswith("unknown") and "`deno install`" in remote

    ws.ask("announce", "b.ts", session="agent")
    ws.edit("b.ts", 'export const b = "one";\n', session="agent")
    assert "## edge/b.ts\n  Error (2:11)" in ws.query("diagnostics", session="agent")


def test_a_project_goes_to_deno_with_its_config_and_a_lint_plugin_waits(ws):
    ws.install("deno", "typescript-language-server")
    ws.seed({"a.ts": "Deno.exit();\n"})
    assert "Cannot find name 'Deno'" in verdicts(ws, "a.ts")[0]
    ws.write("deno.json", "{}")
    assert verdicts(ws, "a.ts") == ["clean"]
    ws.write("deno.json", '{"lint": {"plugins": ["./plugin.ts"]}}')
    assert STEP in verdicts(ws, "a.ts")[0]


def test_deno_lints_a_member_by_its_own_key_and_loads_no_dynamic_import(ws):
    ws.install("deno")
    loose = "export const z: any = 1;\n"
    files = {
        "a/loose.ts": loose,
        "b/loose.ts": loose,
        "b/late.ts": 'try { /* é😀 */ await import("./x.ts"); } catch { import(\n"x").then(); }\n',
        "b/type.ts": 'export type T = import("./x.ts").T;\nawait import("./x.ts");\n',
        "b/early.ts": 'await import("./x.ts");\nimport "./x.ts";\n',
    }
    configs = {"deno.json": '{"workspace": ["a", "b"]}', "a/deno.json": '{"lint": {}}'}
    ws.seed(files | configs | {"b/deno.json": "{}"})
    linted, unlinted, late, typed, early = verdicts(ws, *files)
    assert "no-explicit-any" in linted and [unlinted, late] == ["clean"] * 2
    assert "Error (1:24)" in typed and "Error (2:8)" in early
    assert typed.count("Error") == early.count("Error") == 1
    ws.ask("announce", "b/early.ts", session="agent")
    ws.edit("b/early.ts", files["b/early.ts"] + WRONG, session="agent")
    found = ws.query("diagnostics", session="agent")
    assert "2322" in found and "(1:14)" not in found


def test_no_source_is_clean_while_deno_refuses_its_settings(ws, listener):
    ws.install("deno")
    ws.env |= dict.fromkeys(("NPM_CONFIG_REGISTRY", "JSR_URL"), f"http://{listener}/")
    ws.seed({"a.ts": "export const a = 1;\n"})
    options = {"types": ["npm:a", f"http://{listener}/b.d.ts"]}
    ws.write("deno.json", json.dumps({"compilerOptions": options, "nodeModulesDir": "auto"}))
    assert verdicts(ws, "a.ts") == ["clean"]
    faults = {
        '{"a":': "deno.json",
        '{"exclude": 5}': '"exclude"',
        '{"workspace": ["gone"]}': "workspace member",
        '{"compilerOptions": {"strict": "yes"}}': "'strict'",
        '{"importMap": "map.json"}': "map.json",
    }
    for text, cause in faults.items():
        ws.write("deno.json", text)
        [verdict] = verdicts(ws, "a.ts")
        assert verdict.startswith("unknown: Deno refuses its settings: ") and cause in verdict
    ws.write("map.json", "{}")
    assert verdicts(ws, "a.ts") == ["clean"]
    assert {each.name for each in ws.root.iterdir()} == {".git", "a.ts", "deno.json", "map.json"}


def test_deno_refuses_a_members_settings_and_the_files_that_settings_name(ws):
    ws.install("deno")
    root = '{"workspace": ["m"], "importMap": "./map.json"}'
    sound = {
        "deno.json": root,
        "map.json": "{}",
        "m/deno.json": "{}",
        "deno.lock": '{"version": "5"}',
    }
    ws.seed(sound | dict.fromkeys(("a.ts", "m/a.ts"), "export const a = 1;\n"))
    for path, text, cause in (
        ("map.json", '{"imports":', "the import map"),
        ("deno.lock", "<<<<<<< HEAD\n{", "deno.lock"),
        ("m/deno.json", '{"compilerOptions": {"strict": "yes"}}', "'strict'"),
        ("m/deno.json", '{"compilerOptions": {"lib": ["nope"]}}', "'--lib'"),
        ("m/deno.json", '{"compilerOptions": {"types": ["./b.d.ts"]}}', "m/b.d.ts"),
    ):
        ws.seed(sound)
        assert verdicts(ws, "m/a.ts") == ["clean"]
        ws.write(path, text)
        [verdict] = verdicts(ws, "m/a.ts")
        assert verdict.startswith("unknown: Deno refuses its settings: ") and cause in verdict
    ws.write("m/b.d.ts", "")
    assert verdicts(ws, "a.ts", "m/a.ts") == ["clean"] * 2
    (ws.root / "m/b.d.ts").unlink()
    assert "m/b.d.ts" in verdicts(ws, "m/a.ts")[0]
    assert ws.read("deno.lock") == sound["deno.lock"]


def test_sveltekit_writes_nothing_and_its_route_types_follow_each_edit(ws):
    set_up(ws, "svelte")
    for name in "vite", "@sveltejs", "typescript":
        (ws.root / "node_modules" / name).symlink_to(TOOLS / "more-node/node_modules" / name)
    vite = 'import fs from "node:fs";\nimport { sveltekit } from "@sveltejs/kit/vite";\n'
    vite += 'fs.writeFileSync("made.txt", "");\nexport default { plugins: [sveltekit()] };\n'
    load = 'import type { PageLoad } from "./$types";\n'
    load += "export const load: PageLoad = () => ({ one: 1 });\n"
    page = '<script lang="ts">\n  let { data } = $props();\n</script>\n{data.one}\n'
    ws.seed(
        {
            "package.json": '{"type": "module"}',
            "tsconfig.json": '{"extends": "./.svelte-kit/tsconfig.json"}',
            "vite.config.js": vite,
            "svelte.config.js": "export default { compilerOptions: { runes: true } };\n",
            "src/app.html": "%sveltekit.head% %sveltekit.body%",
            "src/Old.svelte": "<script>\n  export let a;\n</script>\n{a}\n",
            "src/routes/+page.ts": load,
            (path := "src/routes/+page.svelte"): page,
        }
    )
    before = set(ws.root.rglob("*"))
    ws.run("trust")
    assert "`svelte-kit sync`" in verdicts(ws, "src/Old.svelte")[0]
    assert set(ws.root.rglob("*")) == before

    sync = ["node", "node_modules/@sveltejs/kit/svelte-kit.js", "sync"]
    subprocess.run(sync, cwd=ws.root, env=ws.env, check=True)
    assert "in runes mode" in verdicts(ws, "src/Old.svelte")[0]
    ws.write(path, page.replace(".one", ".two"))
    assert "'two' does not exist" in verdicts(ws, path)[0]
    before = {each: each.stat().st_mtime_ns for each in ws.root.glob(".svelte-kit/**/*")}
    ws.write(source := "src/routes/+page.ts", load.replace("one", "two"))
    assert verdicts(ws, path) == ["clean"]

    ws.ask("announce", source, session="agent")
    ws.edit(source, load, session="agent")
    broken = ws.query("diagnostics", session="agent")
    assert f"## {path}" in broken and "'two' does not" in broken and "already there" not in broken
    ws.write(source, "export const load = () => ({ two: 2 });\n")
    assert verdicts(ws, path) == ["clean"]
    (ws.root / source).unlink()
    assert "'two' does not exist" in verdicts(ws, path)[0]

    ws.seed({"src/routes/new/+page.server.ts": load.replace("PageLoad", "PageServerLoad")})
    ws.write(new := "src/routes/new/+page.svelte", page.replace(".one", ".one.length"))
    assert "'length' does not exist" in verdicts(ws, new)[0]
    ws.write("src/routes/(same)/new/+page.svelte", "")
    assert "unknown: `svelte-kit sync` fails" in (said := verdicts(ws, new)[0]), said
    assert "conflict" in said
    assert before == {each: each.stat().st_mtime_ns for each in ws.root.glob(".svelte-kit/**/*")}


def test_fortls_follows_its_settings_and_writes_no_log(ws):
    set_up(ws, "fortran")
    long = f"program a\n  print *, {'1, ' * 20}1\nend program\n"
    ws.seed({".fortls": "{debug_log: true, max_line_length: 40}", "a.f90": long})
    assert "max_line_length" in verdicts(ws, "a.f90")[0]
    assert {each.name for each in ws.root.iterdir()} == {".git", ".fortls", "a.f90"}


def test_the_globals_of_a_lua_host_are_no_problems(ws):
    set_up(ws, "lua")
    ws.seed({"slip.lua": "prnt(1)\n", "rc.lua": "awesome.quit(client, screen)\n"})
    slip, hosted = verdicts(ws, "slip.lua", "rc.lua")
    assert "Undefined global `prnt`" in slip
    assert hosted.startswith("unknown: its host may define awesome, client, screen")
    ws.write("premake5.lua", 'workspace "Shop"\nproject "Till"\nsystem(os.host())\n')
    assert verdicts(ws, "premake5.lua") == ["clean"]
    ws.write("premake5.lua", 'workspace "Shop\n')
    assert "Error (1:" in verdicts(ws, "premake5.lua")[0]


def test_sveltes_config_waits_for_trust_and_navigation_does_not(ws):
    set_up(ws, "svelte")
    path, text = next(iter(more.SVELTE.files.items()))
    config = marking_js(ws, "module.exports = {};")
    commit(ws, more.SVELTE.files | {"svelte.config.cjs": config, path: f"{text}<div>\n"})
    assert "Waiting: svelte: svelte.config.cjs" in ws.run("status").stdout
    assert STEP in (verdict := verdicts(ws, path)[0]) and verdict.startswith("unknown")
    assert ws.query("goToDefinition", path, 5, symbol="square").startswith("src/maths.ts:1:17")
    assert not has_run(ws)

    ws.run("trust")
    assert "`<div>` was left open" in verdicts(ws, path)[0]
    assert has_run(ws) and "Waiting" not in ws.run("status").stdout


def test_a_component_is_not_judged_without_its_generated_types_or_outside_its_project(ws):
    set_up(ws, "svelte")
    ws.install("typescript-language-server")
    script = '<script lang="ts">\n{}</script>\n'.format
    ws.seed(
        {
            "tsconfig.json": '{"include": ["src"], "compilerOptions": {"lib": ["es5"]}}',
            "src/[id]/+page.svelte": script('import type { PageData } from "./$types";\n'),
            "src/[id]/Own.svelte": script(WRONG),
            "src/a.ts": "export const one = 1;\n",
            "docs/Other.svelte": script(WRONG),
        }
    )
    page, own, other = verdicts(
        ws, "src/[id]/+page.svelte", "src/[id]/Own.svelte", "docs/Other.svelte"
    )
    assert page.startswith("unknown") and "`svelte-kit sync`" in page
    assert "2322" in own
    assert other == "unknown: tsconfig.json does not include it"
    assert "Own.svelte" in ws.query("rename", "src/a.ts", symbol="one", new_name="two")
    ws.edit("src/a.ts", "export const a = 1;\n")
    assert "is not asked about such files" not in ws.query("diagnostics")


def test_astro_runs_no_config_and_a_tracked_package_waits(ws):
    set_up(ws, "astro")
    page = "<p>Hello</p>\n<style>\n  p { @apply font-bold; }\n</style>\n"
    posts = '---\nimport { getCollection } from "astro:content";\n'
    posts += '(await getCollection("posts")).map((post) => post.id);\n---\n'
    files = {"a.astro": page, "posts.astro": posts, "astro.config.cjs": marking_js(ws, "")}
    commit(ws, files | {"tsconfig.json": more.ASTRO.files["tsconfig.json"]})
    clean, unsynced = verdicts(ws, "a.astro", "posts.astro")
    assert clean == "clean" and "`astro sync`" in unsynced

    manifest = '{"version": "3.0.0", "main": "index.js"}'
    package = {"package.json": manifest, "index.js": marking_js(ws, "")}
    commit(ws, {f"node_modules/prettier/{name}": text for name, text in package.items()})
    assert STEP in verdicts(ws, "a.astro")[0]
    assert not has_run(ws)


def test_a_lua_plugin_waits_for_trust(ws):
    set_up(ws, "lua")
    plugin = f'io.open("{ws.home}/mark", "w"):close()\n'
    settings = json.dumps({"runtime": {"plugin": "plugin.lua"}})
    commit(ws, {".luarc.json": settings, "plugin.lua": plugin, "a.lua": "vim.print(1)\n"})
    assert STEP in verdicts(ws, "a.lua")[0]
    assert not has_run(ws)
    ws.run("trust")
    assert verdicts(ws, "a.lua") == ["clean"]
    assert has_run(ws)


def test_an_older_warning_in_a_lua_dependent_is_not_the_edits(ws):
    set_up(ws, "lua")
    ws.seed(more.LUA.files | {"old.lua": 'prnt(require("maths").square(1))\n'})
    ws.ask("announce", "maths.lua")
    ws.edit("maths.lua", ws.read("maths.lua").replace("(n)", "()"))
    found = ws.query("diagnostics")
    assert "at old.lua:1:30, shapes.lua:5:23" in found and "prnt" not in found

    ws.write("new.lua", "function Greet() end\n")
    ws.edit("old.lua", "Greet()\n")
    assert verdicts(ws, "old.lua") == ["clean"]
    (ws.root / "new.lua").unlink()
    assert "Undefined global `Greet`" in verdicts(ws, "old.lua")[0]


def test_a_link_to_a_file_that_exists_is_not_broken(ws):
    set_up(ws, "markdown")
    targets = [".github/a.md", "c.mdx", "d e/f.md", "g.py", "é.md"]
    links = "".join(f"[a]({each.replace(' ', '%20')})\n" for each in targets)
    prose = "- [ ] Take `[[a]]`, as in list[0], a[0][1], m[i][j] and [1].\n\n> [!NOTE]\n"
    commit(ws, {"README.md": links + prose, ".gitignore": "made\n", "a.md": "[b](made/b.md)\n"})
    ws.seed(dict.fromkeys([*targets, "made/b.md"], "# Here\n"))
    assert verdicts(ws, "README.md", "a.md") == ["clean"] * 2
    (ws.root / "made/b.md").unlink()
    assert "'made/b.md'" in verdicts(ws, "a.md")[0]
    ws.write("é.md", "[a](gone.md)\n")
    assert "'gone.md'" in verdicts(ws, "é.md")[0]

    ws.git("worktree", "add", "tree")
    ws.seed({"tree/sound.md": "[a](a.md#b)\n", "tree/broken.md": "[a](gone.md)\n"})
    sound, broken = verdicts(ws, "tree/sound.md", "tree/broken.md")
    assert sound == "clean" and "'gone.md'" in broken


def test_a_link_is_broken_although_another_folder_has_that_name(ws):
    set_up(ws, "markdown")
    code = "`[a](a.md)` <!-- [b](b.md) -->\n\n```\n[c](c.md)\n```\n\n[^1]: d.md\n"
    ws.seed({"README.md": "[g](guide.md#top)\n\n[old]: old.md\n", "guide.md": "", "code.md": code})
    readme, quoting = verdicts(ws, "README.md", "code.md")
    assert quoting == "clean" and "Warning (3:8)" in readme and "guide" not in readme
    ws.ask("announce", "guide.md", session="agent")
    (ws.root / "guide.md").unlink()
    ws.write("docs/guide.md", "")
    ws.ask("edited", "guide.md", "docs/guide.md", session="agent")
    found = ws.query("diagnostics", session="agent")
    assert "Warning (1:5) [markdown]: No document is at 'guide.md'" in found
    assert "old.md" not in found


def test_double_brackets_are_links_only_in_a_wiki(ws):
    set_up(ws, "markdown")
    text = "[[toc]]\n\nAdd a [[bin]] table. [Here](README.md), and [the site](/api.md).\n"
    ws.seed({"README.md": text, "docs/README.md": "", "docs/api.md": ""})
    assert verdicts(ws, "README.md") == ["clean"]
    ws.write(".marksman.toml", "")
    assert "non-existent document 'bin'" in verdicts(ws, "README.md")[0]


def test_only_the_links_that_a_deletion_broke_are_its_own(ws):
    set_up(ws, "markdown")
    ws.seed({"a.md": "[b](b.md)\n[old](old.md)\n", "b.md": ""})
    ws.ask("announce", "b.md")
    (ws.root / "b.md").unlink()
    ws.ask("edited", "b.md")
    assert "'b.md'" in (found := ws.query("diagnostics")) and "old.md" not in found


@pytest.mark.parametrize("name", ["toml-tombi", "toml-taplo"])
def test_toml_is_judged_by_its_syntax_and_no_schema_but_its_own(ws, listener, name):
    set_up(ws, name)
    files = {
        "Cargo.toml": "[package]\nunheard-of = 1\n[a.b]\n[c]\n[a.d]\n",
        "a.toml": f'#:schema http://{listener}/a.json\r\nname = "{{{{ name }}}}"\r\n',
        "pyproject.toml": '[project]\ndependencies = ["b @ {root:uri}/b"]\n',
        "b.toml": "point = {\n  x = 1,\n}\n",
    }
    ws.seed(files | {"made.toml": "{% if a %}\nb = {{ b }}\n{% endif %}\n"})
    *sound, newer, template = verdicts(ws, *files, "made.toml")
    assert sound == ["clean"] * 3 and "it is a template" in template
    assert newer == "clean" or "TOML 1.1" in newer
    ws.seed({"s.toml": "#:schema ./s.json\na = 1\n", "s.json": '{"required": ["b"]}'})
    assert ("Error" in verdicts(ws, "s.toml")[0]) == (name == "toml-tombi")
    assert not any("catalog" in each.text for each in ws.events("stderr") if "ERROR" in each.text)


@pytest.mark.parametrize("name", ["toml-tombi", "toml-taplo"])
def test_broken_toml_is_not_clean_under_any_name(ws, name):
    set_up(ws, name)
    ws.seed(dict.fromkeys(("U.TOML", "M.Toml", "own/U.TOML", "own/l.toml"), "a = \n"))
    ws.seed({"own/tombi.toml": '[files]\nexclude = ["l.toml"]\n', "own/sound.toml": "a = 1\n"})
    upper, mixed, own, excluded = verdicts(ws, "U.TOML", "M.Toml", "own/U.TOML", "own/l.toml")
    if name == "toml-tombi":
        assert "Error (1:5)" in upper and "Error (1:5)" in mixed
        assert all("unknown: Tombi's settings may leave it out" in each for each in (own, excluded))
    else:
        assert all("unknown: Taplo leaves it out" in each for each in (upper, mixed, own))
    assert verdicts(ws, "own/sound.toml") == ["clean"]


def test_buf_gives_the_projects_lint_and_a_cause_where_it_gives_nothing(ws):
    set_up(ws, "protobuf")
    config = "version: v2\nmodules:\n  - path: api\nlint:\n  use: [MESSAGE_PASCAL_CASE]\n"
    ws.seed({"buf.yaml": config, "api/a.proto": f"{PROTO}message low {{}}\n", "b.proto": PROTO})
    linted, outside = verdicts(ws, "api/a.proto", "b.proto")
    assert "Warning (2:9) [buf] MESSAGE_PASCAL_CASE" in linted and "no module" in outside

    ws.write("api/c.proto", f"{PROTO}message C {{ Missing m = 1; }}\n")
    ws.write("api/d.proto", f'{PROTO}import "c.proto";\n')
    ws.write("api/e.proto", f'{PROTO}import "gone.proto";\n')
    blocked, own = verdicts(ws, "api/d.proto", "api/e.proto")
    assert "api/c.proto, which does not compile" in blocked and "Error (2:8)" in own
    ws.write("buf.lock", "deps:\n  - name: example.invalid/a/b\n    commit: 0123abcd\n")
    assert "are not downloaded" in verdicts(ws, "api/a.proto")[0]


def test_a_plugin_of_buf_is_never_run(ws):
    set_up(ws, "protobuf")
    commit_script(ws, "plugin", "false")
    config = "version: v2\nlint:\n  use: [STANDARD]\nplugins:\n  - plugin: ./plugin\n"
    ws.seed({"buf.yaml": config, "a.proto": f"{PROTO}message A {{}}\n"})
    assert verdicts(ws, "a.proto") == ["clean"]
    assert "names plugins" in ws.query("hover", "a.proto", 2, 9)
    assert not has_run(ws)


def test_without_buf_yaml_imports_start_where_they_are_found(ws):
    set_up(ws, "protobuf")
    uses = f'{PROTO}import "shop/b.proto";\nmessage A {{ B b = 1; }}\n'
    files = {"protos/shop/a.proto": uses, "protos/shop/b.proto": f"{PROTO}message B {{}}\n"}
    ws.seed(files | {"c.proto": f'{PROTO}import "vendor/d.proto";\n'})
    *sound, unknown = verdicts(ws, *files, "c.proto")
    assert sound == ["clean"] * 2 and "no buf.yaml says where to look" in unknown
    ws.write("newer.proto", 'edition = "2024";\n')
    assert "Error" not in verdicts(ws, "newer.proto")[0]


def test_cmake_runs_nothing_of_a_file(ws):
    set_up(ws, "cmake")
    text = f'\ufefffile(TOUCH "{ws.home}/mark")\r\nadd_executable(a a.c)\r\n'
    ws.seed({"a.cmake": text, "b.cmake": f"{text}message(\r\n"})
    sound, broken = verdicts(ws, "a.cmake", "b.cmake")
    assert (
        sound == "clean"
        and 'Error (3:1) [cmake]: Parse error. Function missing ending ")"' in broken
    )
    assert not has_run(ws)
