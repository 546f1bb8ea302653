"""Nothing that came with a clone runs before the user says so. Such code here leaves a mark."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lsptape.recorder.client.places import Places
from lsptape.recorder.languages.rust import RUST
from lsptape.recorder.lsp.spec import Surroundings
from lsptape.recorder.servers.config import Config
from tests.support.programs import TOOLS, require
from tests.support.workspace import wait_until

STEP = "`lsptape trust`"
TYPESCRIPT = TOOLS / "node/node_modules/typescript"
PACKAGE = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
CRATE = {
    "Cargo.toml": PACKAGE,
    "src/lib.rs": 'pub fn one() -> u32 { "one" }\npub use one as uno;\n',
}
BROKEN_TS = 'export const one: number = "one";\n'


def commit(ws, files):
    ws.seed(files)
    ws.git("add", "--force", *files)
    ws.git("commit", "-m", "Add files")


def commit_script(ws, path, then):
    ws.write(path, f'#!/bin/sh\n: > {ws.home}/mark\nexec {then} "$@"\n')
    (ws.root / path).chmod(0o755)
    commit(ws, {path: ws.read(path)})


def marking_js(ws, then):
    return f"require('fs').writeFileSync('{ws.home}/mark', '');\n{then}\n"


def has_run(ws):
    return (ws.home / "mark").exists()


@pytest.fixture
def rust(ws):
    ws.install("cargo", "rustc", "rust-analyzer", "cc", "as", "ld")
    return ws


def build_script(ws):
    return f'fn main() {{ std::fs::write("{ws.home}/mark", "").unwrap(); }}\n'


def test_a_build_script_waits_for_trust_and_navigation_does_not(rust):
    commit(rust, CRATE | {"build.rs": build_script(rust)})
    answer = rust.query("diagnostics", "src/lib.rs")
    assert "unknown" in answer and "build.rs" in answer and STEP in answer
    assert rust.query("goToDefinition", "src/lib.rs", 2, 9).startswith("src/lib.rs:1:8")
    rust.write("src/more.rs", "fn (\n")
    # A new file makes the server load the project again, and it is unknown meanwhile.
    wait_until(lambda: "Syntax Error" in rust.query("diagnostics", "src/more.rs"))
    assert STEP in rust.edit("src/lib.rs", CRATE["src/lib.rs"] + "\n") + rust.turn()
    assert not has_run(rust)

    assert rust.run("trust").returncode == 0
    assert "E0308" in rust.query("diagnostics", "src/lib.rs")
    assert has_run(rust)


def test_a_build_script_runs_neither_as_it_arrives_nor_for_a_baseline_once_deleted(rust):
    commit(rust, CRATE)
    assert "E0308" in rust.query("diagnostics", "src/lib.rs")
    rust.write("build.rs", build_script(rust))
    assert STEP in rust.query("diagnostics", "src/lib.rs")
    rust.ask("announce", "build.rs")
    (rust.root / "build.rs").unlink()
    assert "E0308" in rust.ask("edited", "build.rs")["text"] + rust.query("diagnostics")
    assert not has_run(rust)


def test_a_wrapper_in_cargos_config_waits_for_init(rust):
    commit_script(rust, "wrap", "")
    commit(rust, CRATE | {".cargo/config.toml": '[build]\nrustc-wrapper = "./wrap"\n'})
    for options in (["--dry-run"], ["--user"]):
        assert rust.run("init", "claude", *options).returncode == 0
    assert STEP in rust.query("diagnostics", "src/lib.rs")
    assert not has_run(rust)

    assert rust.run("init", "claude").returncode == 0
    assert "E0308" in rust.query("diagnostics", "src/lib.rs")
    assert has_run(rust)


MACRO = PACKAGE + "[lib]\nproc-macro = true\n"


@pytest.mark.parametrize(
    ("files", "waiting"),
    [
        ({"Cargo.toml": PACKAGE + 'build = "tools/make.rs"'}, "Cargo.toml"),
        ({"Cargo.toml": PACKAGE + "build = false", "build.rs": ""}, None),
        ({"Cargo.toml": PACKAGE + '[lib]\ncrate-type = ["proc-macro"]'}, "Cargo.toml"),
        ({"Cargo.toml": "lib = {\n  proc-macro = true,\n}\n" + PACKAGE}, "Cargo.toml"),
        (
            {"Cargo.toml": '[workspace]\nmembers = ["c/*"]', "c/m/Cargo.toml": MACRO},
            "c/m/Cargo.toml",
        ),
        ({"Cargo.toml": '[patch.crates-io]\nm.path = "m"', "m/Cargo.toml": MACRO}, "m/Cargo.toml"),
        ({"Cargo.toml": PACKAGE, "unrelated/Cargo.toml": MACRO}, None),
        ({"below/Cargo.toml": PACKAGE, "below/build.rs": ""}, "below/build.rs"),
        ({".cargo/config": "[target.x]\nrunner = 'x'"}, ".cargo/config"),
        ({".cargo/config.toml": "build.rustflags = ['-Clinker=x']"}, ".cargo/config.toml"),
        ({".cargo/config.toml": "alias.x = 'run'\nbuild.jobs = 2"}, None),
        ({"rust-toolchain.toml": "[toolchain]\npath = 'own'"}, "rust-toolchain.toml"),
        ({"rust-toolchain": "/proc/self/cwd/own\n"}, "rust-toolchain"),
        ({"rust-toolchain.toml": "[toolchain]\nchannel = 'stable' # See a/b."}, None),
        ({"rust-toolchain": "1.80\n"}, None),
        ({"rust-analyzer.toml": ""}, "rust-analyzer.toml"),
    ],
)
def test_what_a_rust_project_waits_for(ws, files, waiting):
    ws.seed(files)
    around = Surroundings(str(ws.root), "", {}, [], Config(ws.places, ws.env).is_untrusted)
    [launch] = RUST.adapt(RUST, around).launches
    cause = launch.refusal or launch.withheld
    assert (cause and cause.split()[0]) == waiting


def own_typescript(ws, marks=True):
    """A TypeScript that finds modules beside itself, as an installed one does."""
    folder = "node_modules/typescript"
    (lib := ws.root / folder / "lib").mkdir(parents=True)
    for file in (TYPESCRIPT / "lib").glob("*.ts"):
        (lib / file.name).symlink_to(file)
    for name in ("_tsserver.js", "typescript.js"):
        (lib / name).write_bytes((TYPESCRIPT / "lib" / name).read_bytes())
    start = "require('./_tsserver.js');"
    return {
        f"{folder}/package.json": (TYPESCRIPT / "package.json").read_text(),
        f"{folder}/lib/tsserver.js": marking_js(ws, start) if marks else start,
    }


def test_a_tracked_typescript_gives_way_to_the_servers_own(ws):
    ws.install("typescript-language-server")
    commit(ws, own_typescript(ws) | {"a.ts": BROKEN_TS})
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert ws.run("doctor", "typescript").returncode == 0
    assert not has_run(ws)

    ws.run("trust")
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert has_run(ws)


def test_a_typescript_that_the_user_installed_needs_no_step(ws):
    ws.install("typescript-language-server")
    ws.seed(own_typescript(ws) | {"a.ts": BROKEN_TS})
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert has_run(ws)


def test_the_workspaces_own_plugin_waits_although_an_install_linked_it(ws):
    ws.install("typescript-language-server")
    ws.seed(own_typescript(ws, marks=False))
    (ws.root / "node_modules/own").symlink_to("../plugin")
    plugin = marking_js(ws, "module.exports = () => ({ create: (info) => info.languageService });")
    base = '{"compilerOptions": {"plugins": [{"name": "own"},]}} // Shared.'
    configs = {"tsconfig.json": '{"extends": "./base"}', "base.json": base}
    commit(ws, configs | {"plugin/index.js": plugin, "a.ts": BROKEN_TS})
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert not has_run(ws)

    ws.run("trust")
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert has_run(ws)


def test_a_plugin_for_vue_waits_and_other_files_are_checked_meanwhile(ws):
    ws.install("typescript-language-server", "vue-language-server")
    config = json.dumps({"vueCompilerOptions": {"plugins": ["./plugin"]}})
    files = {"a.ts": BROKEN_TS, "A.vue": f'<script lang="ts">\n{BROKEN_TS}</script>\n'}
    plugin = marking_js(ws, "module.exports = () => ({ version: 2.2 });")
    commit(ws, files | {"tsconfig.json": config, "plugin.js": plugin})
    assert "2322" in ws.query("diagnostics", "a.ts")
    assert STEP in (answer := ws.query("diagnostics", "A.vue")) and "unknown" in answer
    assert not has_run(ws)

    ws.run("trust")
    assert "2322" in ws.query("diagnostics", "A.vue")
    assert has_run(ws)


@pytest.mark.parametrize("entry", ["{}/tools", "tools"])
def test_a_tracked_folder_on_path_supplies_no_go_toolchain(ws, entry):
    ws.install("go", "gopls")
    commit_script(ws, "tools/go1.99.0", f"/usr/bin/env GOTOOLCHAIN=local {require('go')}")
    module = "module app\n\ngo 1.21\n\ntoolchain go1.99.0\n"
    commit(ws, {"go.mod": module, "a.go": 'package app\n\nvar One int = "one"\n'})
    env = {"PATH": f"{entry.format(ws.root)}:{ws.bin}"}
    answer = ws.run("query", "diagnostics", "a.go", env=env).stdout
    assert "Error (3:" in answer, answer
    assert not has_run(ws)


def test_a_server_in_a_tracked_folder_on_path_waits(ws):
    commit_script(ws, "tools/gopls", require("gopls"))
    env = {"PATH": f"{ws.root}/tools:{ws.bin}"}
    assert STEP in ws.run("doctor", "go", env=env).stdout
    assert not has_run(ws)
    assert "Servers: python, go" in ws.run("trust", env=env).stdout


@pytest.mark.parametrize("server", ["pyright-langserver", "basedpyright-langserver", "ty"])
def test_modules_on_pythonpath_are_read_but_not_run(ws, server):
    ws.install(server)
    (ws.bin / "python3").symlink_to(os.path.realpath(sys.executable))
    marking = f"open('{ws.home}/mark', 'w')\n"
    names = ("sitecustomize", "usercustomize", "json", "zlib")
    files = {f"{folder}{name}.py": marking for name in names for folder in ("", "lib/")}
    user = "from rates import RATE\n\nname: str = RATE\n"
    commit(ws, files | {"lib/rates.py": "RATE = 1\n", "app/a.py": user})
    ws.env["PYTHONPATH"] = f".:{ws.root}/lib"
    assert (verdict := ws.check("app/a.py")).count("Error (") == 1 and "Error (3:13)" in verdict
    assert not has_run(ws)


def test_a_module_on_pythonpath_stands_in_for_none_of_lsptapes(ws):
    ws.script()
    commit(ws, {f"{name}.py": "raise SystemExit(9)\n" for name in ("json", "zlib", "msvcrt")})
    ws.write("a.txt", "")
    assert ws.run("check", "a.txt", env={"PYTHONPATH": "."}).stdout == "a.txt: clean\n"


def test_a_users_hook_runs_no_clones_sitecustomize(ws):
    commit(ws, {"sitecustomize.py": f"open('{ws.home}/mark', 'w')\n"})
    ws.run("init", "claude", "--user")
    [group] = json.loads((ws.home / ".claude/settings.json").read_text())["hooks"]["Stop"]
    event = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(ws.root)}
    env, command = ws.env | {"PYTHONPATH": "."}, group["hooks"][0]["command"]
    subprocess.run(command, shell=True, cwd=ws.root, env=env, input=json.dumps(event).encode())
    assert ws.events("turn") and not has_run(ws)


def test_trust_covers_worktrees_but_no_later_clone_and_can_be_revoked(ws):
    def is_untrusted(root, path=""):
        return Config(Places(str(root), ws.places.home), {}).is_untrusted(str(Path(root, path)))

    commit(ws, {"a": ""})
    ws.git("clone", ".", "earlier")
    ws.git("worktree", "add", "../tree")
    assert is_untrusted(ws.root) and is_untrusted(ws.folder / "tree")
    ws.run("trust")
    ws.git("clone", ".", "later")
    assert not is_untrusted(ws.root, "earlier") and not is_untrusted(ws.folder / "tree")
    assert is_untrusted(ws.root, "later")
    (forged := ws.folder / "forged").mkdir()
    (forged / ".git").write_bytes((ws.folder / "tree/.git").read_bytes())
    assert is_untrusted(forged)
    ws.run("trust", "--revoke")
    assert is_untrusted(ws.root)
