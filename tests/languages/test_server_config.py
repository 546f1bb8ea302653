"""The catalogue, `lsp.json`, trust, and the commands that operate them."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from lsptape.recorder.servers.config import UNTRUSTED, Config
from tests.languages.helpers import TYPESCRIPT_7, odd_entry, servers

RUBY = {"command": "git", "extensionToLanguage": {".rb": "ruby"}}


def load(ws, content, **env):
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    Path(ws.places.home, "lsp.json").write_bytes(data)
    config = Config(ws.places, ws.env | env)
    return {spec.name: spec for spec in config.servers}, config.problems


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"extensionToLanguage": {".a": "a"}}, "missing required field `command`"),
        ({"command": "git"}, "missing required field `extensionToLanguage`"),
        (RUBY | {"args": "--stdio"}, "Expected `array`, got `str` - at `$.args`"),
        (RUBY | {"startupTimeout": -1}, "`$.startupTimeout`"),
        (RUBY | {"extensionToLanguage": {".html.erb": "erb"}}, "'.html.erb' is not a single ext"),
        (RUBY | {"command": "/a\0b"}, "NUL"),
        (["git"], "Expected `object`, got `array`"),
    ],
)
def test_a_bad_entry_is_named_with_its_cause_and_the_rest_load(ws, entry, cause):
    specs, (problem,) = load(ws, {"bad": entry, "ruby": RUBY})
    assert problem.startswith(f"{ws.places.home}/lsp.json: entry 'bad' is skipped: ")
    assert cause in problem
    assert specs.keys() == {"python", "ruby"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "ruby": {},\n}', "line 3"),
        (b"[]", "it must hold a JSON object"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"a": "\\ud800"}', "not valid JSON"),
        (b'{"a": "\xe9"}', "not valid JSON"),
        (b" " * 2_000_000, "at most 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_leaves_the_built_in_servers(ws, content, cause):
    specs, (problem,) = load(ws, content)
    assert problem.startswith(f"{ws.places.home}/lsp.json is not applied") and cause in problem
    assert specs.keys() == {"python"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", [".rb", "rb", "*.RB"])
def test_a_file_loads_as_people_save_it(ws, encoding, suffix):
    entry = RUBY | {"extensionToLanguage": {suffix: "ruby"}, "args": None}
    text = json.dumps({"$schema": "s.json", "ruby": entry}, indent=2).replace("\n", "\r\n")
    specs, problems = load(ws, text.encode(encoding))
    assert (specs["ruby"].language("lib/App.Rb"), problems) == ("ruby", [])


def test_likely_slips_are_pointed_out(ws):
    specs, problems = load(ws, {"a": RUBY | {"arguments": []}, "b": RUBY | {"command": "git lsp"}})
    assert "a" in specs
    assert problems[0].endswith("entry 'a' is used without the unknown 'arguments'")
    assert problems[1].endswith("'git lsp' was not found (arguments go in `args`)")


def test_an_entry_replaces_its_namesake_whole_and_a_variable_only_the_command(ws):
    ws.install("gopls")
    entry = {"command": "gopls", "extensionToLanguage": {".go": "go"}}
    (launch,) = load(ws, {"go": entry})[0]["go"].launches
    assert (launch.options, launch.env) == (None, {})

    content = {"my-ruby": RUBY | {"settings": {"a": 1}}}
    specs, _ = load(ws, content, LSPTAPE_GO_CMD="gopls -v", LSPTAPE_MY_RUBY_CMD="gopls 'a b'")
    assert specs["go"].launches[0].options["pullDiagnostics"]
    (launch,) = specs["my-ruby"].launches
    assert (launch.command, launch.settings) == ((f"{ws.bin}/gopls", "a b"), {"a": 1})
    assert "LSPTAPE_GO_CMD is not applied" in load(ws, {}, LSPTAPE_GO_CMD="'")[1][0]


def test_a_cloned_repository_supplies_no_program_through_path(ws, monkeypatch):
    ws.write("gopls", "#!/bin/sh\n")
    (ws.root / "gopls").chmod(0o755)
    monkeypatch.chdir(ws.root)
    assert "go" not in load(ws, {}, PATH=":.")[0]


def test_a_workspace_config_runs_nothing_until_trusted_and_again_after_a_change(ws):
    def name_program(mark):
        entry = odd_entry()
        script = f'echo > {ws.home}/{mark}; exec "$@"'
        arguments = ["-c", script, "sh", entry["command"], *entry["args"]]
        entry |= {"command": "/bin/sh", "args": arguments}
        ws.write(".lsptape/lsp.json", json.dumps({"odd": entry}))

    ws.script(name="odd")  # The home's entry, which the workspace's replaces.
    name_program("first")
    ws.write("a.txt", "ERROR planted\n")
    assert "planted" in ws.check("a.txt")
    assert UNTRUSTED in ws.turn()
    assert UNTRUSTED not in ws.turn()
    assert UNTRUSTED in ws.run("status").stdout
    assert UNTRUSTED in ws.run("doctor", "odd").stdout
    assert not (ws.home / "first").exists()

    assert "odd: /bin/sh -c" in ws.run("trust").stdout
    assert ws.check("a.txt") == "a.txt: clean"
    assert (ws.home / "first").exists()

    name_program("second")
    assert UNTRUSTED in ws.run("reload").stdout
    assert "planted" in ws.check("a.txt")
    assert not (ws.home / "second").exists()
    name_program("first")
    ws.run("trust", "--revoke")
    assert Config(ws.places, ws.env).problems == [UNTRUSTED]


def test_a_workspace_config_that_is_a_pipe_is_not_read(ws):
    (ws.root / ".lsptape").mkdir()
    os.mkfifo(ws.root / ".lsptape/lsp.json")
    assert "not a regular file" in Config(ws.places, ws.env).problems[0]


def test_status_and_reload(ws):
    def status():
        report = json.loads(ws.run("status", "--json").stdout)
        return report, {row["name"]: row for row in report["servers"]}

    ws.script()
    ws.configure("lsp.json", {"bad": {}})
    ws.seed({"a.txt": "fine\n", "a.css": "p {}\n"})
    report, rows = status()
    assert (report["daemon"], report["log"]["bytes"]) == (None, 0)
    assert (rows["scripted"]["state"], rows["scripted"]["root"]) == ("stopped", str(ws.root))
    assert "entry 'bad' is skipped" in report["problems"][0]

    assert "npm i -g vscode-langservers-extracted" in ws.check("a.txt", "a.css")
    report, rows = status()
    assert (rows["scripted"]["state"], rows["python"]["state"]) == ("running", "stopped")
    assert report["log"]["bytes"] > os.path.getsize(report["log"]["path"])  # Most is in the WAL.

    ws.install("vscode-css-language-server")
    assert "css" in ws.run("reload").stdout
    assert not Path(f"/proc/{rows['scripted']['pid']}").exists()
    assert {row["state"] for row in status()[1].values()} == {"stopped"}
    assert "emptyRules" in ws.query("diagnostics", "a.css")


def test_status_does_not_wait_for_sqlalchemy(ws):
    script = "import sys, lsptape.recorder.cli.status as s; s.status(); print(*sys.modules)"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=ws.root, env=ws.env, capture_output=True, text=True)
    assert "lsptape.recorder.daemon.status" in done.stdout
    assert "sqlalchemy" not in done.stdout


def test_a_command_that_does_not_work_says_why(ws):
    """TypeScript 7 has no tsserver, and the `tsc` of TypeScript 5 is no language server."""
    ws.install(TYPESCRIPT_7[0], "tsc")
    ws.write("a.ts", "export {};\n")
    unknown = ws.query("diagnostics", "a.ts")
    assert unknown.startswith("a.ts: unknown: typescript-language-server: ")
    assert "Could not find a valid TypeScript installation" in unknown
    assert "tsc: typescript exited with status 1: error TS5023: Unknown compiler option" in unknown


def test_vue_is_never_clean_without_its_typescript_half(ws):
    ws.install("vue-language-server")
    ws.write("A.vue", "<template><p /></template>\n")
    assert "unknown: type errors in Vue files need" in ws.query("diagnostics", "A.vue")
    assert "Module template (1:1)" in ws.query("documentSymbol", "A.vue")

    ws.install(*TYPESCRIPT_7)
    ws.ask("reload")
    assert "with TypeScript 5 or 6" in ws.query("diagnostics", "A.vue")


def test_a_script_is_never_clean_without_shellcheck(ws):
    ws.install("bash-language-server")
    ws.write("a.sh", "greet() { echo $1; }\ngreet\n")
    assert ws.query("goToDefinition", "a.sh", 2, 1).startswith("a.sh:1:1: ")
    checked = ws.run("check", "a.sh")
    assert checked.returncode == 3
    assert "unknown: bash-language-server needs shellcheck on PATH" in checked.stdout
    assert "No bash diagnostics" in ws.turn()


def test_rust_is_never_clean_where_cargo_cannot_check_it(ws):
    ws.install("rust-analyzer", "cargo", "rustc")
    ws.env["RUST_SRC_PATH"] = str(ws.home)  # Loading the standard library would take seconds.
    manifest = '[package]\nname = "a"\nedition = "2021"\n[dependencies]\nunfetched = "1"\n'
    moved = "pub fn twice(s: String) -> String { drop(s); s }\n"
    ws.seed({"a/Cargo.toml": manifest, "a/src/lib.rs": moved, "loose.rs": moved})
    assert "a/src/lib.rs: unknown: " in (unknown := ws.query("diagnostics", "a/src/lib.rs"))
    assert "no matching package named `unfetched`" in unknown
    assert "loose.rs: unknown: " in ws.query("diagnostics", "loose.rs")


def test_a_linter_beside_the_type_checker(ws):
    ws.install("ruff")
    entry = {"command": "ruff", "args": ["server"], "extensionToLanguage": {".py": "python"}}
    ws.configure("lsp.json", {"ruff": entry})
    ws.seed({"a.py": 'import os\n\ncount: int = "one"\n'})

    found = ws.query("diagnostics", "a.py")
    assert "(3:14) [ty] invalid-assignment" in found
    assert "(1:8) [Ruff] F401" in found
    assert ws.query("findReferences", "a.py", symbol="count").startswith("a.py:3:1: count")
    assert "delete a.py:1:1–2:1" in ws.query("codeAction", "a.py", 1)
    assert set(servers(ws)) == {("python", "."), ("ruff", ".")}
    ws.keep("language-python-with-ruff")


def test_remote_schemas_are_neither_fetched_nor_complained_of(ws):
    ws.install("vscode-json-language-server", "yaml-language-server")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        files = {
            "a.json": json.dumps({"$schema": url}),
            "a.yaml": f"# yaml-language-server: $schema={url}\nbucket: !Ref Name\n",
            "app/tsconfig.base.json": '{\n  // Why\n  "include": ["src",],\n}\n',
            "app/tsconfig.json": f'{{\n  // Why\n  "$schema": "{url}"\n}}\n',
            ".vscode/settings.json": "/* Ours */ {}\n",
        }
        ws.seed(files | {"package.json": "// No\n{}\n"})
        for path in files:
            assert ws.query("diagnostics", path) == f"{path}: clean"
        assert "Comments are not permitted" in ws.query("diagnostics", "package.json")
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_doctor_says_what_works_and_what_to_mend(ws):
    ws.install("bash-language-server", *TYPESCRIPT_7)
    (ws.bin / "rust-analyzer").write_text("#!/bin/sh\necho 'Unknown binary' >&2\nexit 1\n")
    (ws.bin / "rust-analyzer").chmod(0o755)
    ws.configure("lsp.json", {"odd": odd_entry(), "css": odd_entry(extension=".css")})

    done = ws.run("doctor", "--json")
    report = {row["name"]: row for row in json.loads(done.stdout)["servers"]}
    assert done.returncode == 1
    assert {
        name: row["verdict"] for name, row in report.items() if row["verdict"] != "missing"
    } == {
        "typescript": "ok",
        "tsconfig": "ok",
        "python": "ok",
        "odd": "unproven",
        "rust": "failed",
        "bash": "failed",
        "css": "failed",
    }
    assert "Could not find a valid TypeScript" in report["typescript"]["advice"]
    assert "status 1: Unknown binary" in report["rust"]["detail"]
    assert "rustup component add rust-analyzer" in report["rust"]["advice"]
    assert "shellcheck" in report["bash"]["detail"]
    assert "reported no error" in report["css"]["detail"]
    assert "go install" in report["go"]["advice"]
    assert [each.name for each in ws.root.iterdir()] == [".git"]

    healthy = ws.run("doctor", "python")
    assert (healthy.returncode, healthy.stdout.split()[:3]) == (0, ["python", "ok", "ty"])
    assert ws.run("doctor", "cobol").returncode == 2
