"""`lsptape init`: what it adds, and all that it must leave alone."""

import json
import re
import subprocess
import tomllib

import pytest

from lsptape.recorder.hosts.vocabulary import HOSTS
from lsptape.recorder.languages import BUILT_IN
from lsptape.replay.errors import LsptapeError
from tests.support.programs import LSPTAPE, SCRIPTS

THEIR_HOOK = {"type": "command", "command": "make format"}
THEIRS = {"theme": "säde", "hooks": {"SessionStart": [{"hooks": [THEIR_HOOK]}], "Other": []}}
THEIR_TOML = '# Mine.\nmodel  =  "x"  # aligned\n\n[mcp_servers.other]\ncommand = "other"\n'


def files(ws):
    found = (path for top in (ws.root, ws.home) for path in top.rglob("*"))
    return {
        str(path.relative_to(ws.folder)): path.is_file() and path.read_bytes()
        for path in found
        if ".git" not in path.parts
    }


@pytest.mark.parametrize("scope", ["--project", "--user"])
@pytest.mark.parametrize("host", HOSTS)
def test_it_adds_once_and_removes_without_a_trace(ws, init, host, scope):
    (ws.home / ".config").mkdir()
    before = files(ws)
    assert f"hook {host}" in init(host, scope, "--dry-run")
    assert files(ws) == before

    assert "Left for you" in init(host, scope)
    installed = files(ws)
    top = "home/" if scope == "--user" else "project/"
    assert all(
        path.startswith((top, "home/.lsptape/trusted")) for path in installed.keys() - before.keys()
    )
    if scope == "--user":  # A host may go on to keep its account in such a file.
        assert not any(path.stat().st_mode & 0o077 for path in ws.home.rglob("*.json"))
    assert "nothing changed" in init(host, scope)
    init(host, scope, "--remove", "--dry-run")
    assert files(ws) == installed

    init(host, scope, "--remove")
    assert files(ws) == before
    assert init(host, scope, "--remove") == "Nothing to remove.\n"


def test_settings_keep_their_content_and_their_form(ws, init):
    text = "\ufeff" + json.dumps(THEIRS, indent="\t", ensure_ascii=False) + "\n"
    ws.write(".codex/hooks.json", text.replace("\n", "\r\n"))
    ws.write(".codex/config.toml", THEIR_TOML)
    (ws.root / ".codex/config.toml").chmod(0o600)
    before = files(ws)

    assert "/hooks" in init("codex")
    theirs, ours = json.loads(ws.read(".codex/hooks.json").encode())["hooks"]["SessionStart"]
    assert theirs == {"hooks": [THEIR_HOOK]} and "hook codex" in ours["hooks"][0]["command"]
    assert list(tomllib.loads(ws.read(".codex/config.toml"))["mcp_servers"]) == ["other", "lsptape"]
    assert (ws.root / ".codex/config.toml").stat().st_mode & 0o777 == 0o600

    init("codex", "--remove")
    assert files(ws) == before


@pytest.mark.parametrize(
    "toml",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        '[mcp_servers.a]\ncommand = "x"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "x"\n',
        "mcp_optional_startup_grace_ms = 10000\n",
    ],
)
def test_other_ways_of_writing_toml_survive(ws, init, monkeypatch, toml):
    ws.write(".codex/config.toml", toml)
    init("codex")
    monkeypatch.setenv("LSPTAPE_HOME", str(ws.folder))
    init("codex")
    server = tomllib.loads(ws.read(".codex/config.toml"))["mcp_servers"]["lsptape"]
    assert (server["args"][0], server["env"]) == ("mcp", {"LSPTAPE_HOME": str(ws.folder)})
    init("codex", "--remove")
    assert tomllib.loads(ws.read(".codex/config.toml")) == tomllib.loads(toml)


def test_an_older_entry_is_brought_up_to_date_and_keeps_what_the_user_added(ws, init):
    old = {"type": "command", "command": "/old/lsptape hook claude"}
    lookalike = {"type": "command", "command": "echo done", "statusMessage": "lsptape hook claude"}
    settings = {"hooks": {"Stop": [{"hooks": [old, THEIR_HOOK, lookalike]}]}}
    settings["enabledPlugins"] = {"pyright-lsp@official": True}
    ws.write(".claude/settings.json", json.dumps(settings))
    server = {"command": "/old/lsptape", "env": {"LSPTAPE_HOME": "/old", "MINE": "1"}, "x": 1}
    ws.write(".mcp.json", json.dumps({"mcpServers": {"lsptape": server}}))

    assert "pyright-lsp@official reports diagnostics too" in init("claude")
    theirs, ours = json.loads(ws.read(".claude/settings.json"))["hooks"]["Stop"]
    assert theirs["hooks"] == [THEIR_HOOK, lookalike]
    assert ours["hooks"][0]["command"].startswith(LSPTAPE)
    server = json.loads(ws.read(".mcp.json"))["mcpServers"]["lsptape"]
    assert (server["command"], server["env"], server["x"]) == (LSPTAPE, {"MINE": "1"}, 1)
    assert "hooks may run twice" in init("claude", "--user")


@pytest.mark.parametrize(
    ("host", "path", "content"),
    [
        ("claude", ".mcp.json", "{ not JSON"),
        ("claude", ".mcp.json", '{"a": 1, "a": 2}'),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "make"}}'),
        ("gemini", ".gemini/settings.json", "[]"),
        ("gemini", ".gemini/settings.json", b"\xff\xfe{}"),
        ("codex", ".codex/config.toml", "[unclosed"),
        ("codex", ".codex/config.toml", 'mcp_servers.other.command = "x"\nmodel = "x"\n'),
        ("opencode", "opencode.json", '{"mcp": true}'),
        ("opencode", ".opencode/plugins/lsptape.js", "// My own.\n"),
    ],
)
def test_it_refuses_what_it_cannot_read_and_writes_nothing(ws, init, host, path, content):
    ws.write(path, content)
    before = files(ws)
    with pytest.raises(LsptapeError, match=f"{path}.*nothing was changed$"):
        init(host)
    assert files(ws) == before


def test_a_comment_that_the_host_rejects_is_named_as_the_cause(ws, init):
    ws.write(".mcp.json", '{\n  // Mine.\n  "mcpServers": {}\n}\n')
    with pytest.raises(LsptapeError, match="line 2 has a comment, which the host rejects"):
        init("claude")


@pytest.mark.parametrize(
    ("host", "path", "text"),
    [
        ("gemini", ".gemini/settings.json", '// Mine.\r\n{\r\n  "url": "a://b" // Why.\r\n}\r\n'),
        ("gemini", ".gemini/settings.json", '{\n  "a": [1, 2]\n  /* "b": 1, } */\n}\n'),
        ("gemini", ".gemini/settings.json", "{\n  // Nothing yet.\n}\n"),
        ("opencode", "opencode.json", '{\n\t"mcp": {\n\t\t"x": [1,], // Why.\n\t},\n}\n'),
    ],
)
def test_comments_are_kept_where_the_host_accepts_them(ws, init, host, path, text):
    ws.write(path, text)
    init(host)
    assert '"lsptape": {' in ws.read(path) and "nothing changed" in init(host)
    init(host, "--remove")
    assert ws.read(path) == text


def test_codex_keeps_the_variables_that_its_user_passes_on(ws, init):
    ws.write(".codex/config.toml", '[mcp_servers.lsptape]\nenv_vars = ["MINE"]\n')
    init("codex")
    passed = tomllib.loads(ws.read(".codex/config.toml"))["mcp_servers"]["lsptape"]["env_vars"]
    assert {"MINE", "LSPTAPE_DISABLE", "LSPTAPE_PYTHON_CMD", "VIRTUAL_ENV"} < set(passed)
    read = {each for spec in BUILT_IN for each in re.split(r"\|(?![^(]*\))", spec.variables)}
    withheld = {each for each in read if not any(re.fullmatch(each, name) for name in passed)}
    assert withheld == {"(?!)", "LSPTAPE_PYTHONPATH"}  # lsptape sets the second itself.


def test_no_hint_repeats_the_word_that_doctor_puts_before_it():
    assert [spec.name for spec in BUILT_IN if spec.install.lower().startswith("install")] == []


def test_a_missing_server_is_named_with_the_command_that_installs_it(ws):
    ws.write("Shop.java", "class Shop {}\n")
    said = ws.run("init", "claude").stdout
    assert "  java: brew install jdtls, or conda install -c conda-forge jdtls" in said, said


def test_the_hosts_own_settings_call_for_no_server(ws):
    for host in "claude", "gemini", "codex", "opencode":
        assert "no server yet" not in (said := ws.run("init", host).stdout) and "Wrote" in said
    ws.write("data.json", "{}")
    assert "  json: " in ws.run("init", "claude").stdout


def test_the_installed_hook_finds_a_moved_home_and_outlives_the_program(ws):
    ws.install("sh")
    (ws.bin / "lsptape").symlink_to(LSPTAPE)
    home = ws.folder / "it's $MOVED"
    home.mkdir()
    assert ws.run("init", "gemini", env={"LSPTAPE_HOME": str(home)}).returncode == 0
    (hook,) = json.loads(ws.read(".gemini/settings.json"))["hooks"]["BeforeAgent"][0]["hooks"]
    assert str(SCRIPTS) not in hook["command"]

    def run():
        event = '{"hook_event_name": "BeforeAgent"}'
        options = {"cwd": ws.root, "env": ws.env, "capture_output": True, "text": True}
        done = subprocess.run(hook["command"], shell=True, input=event, **options)
        return done.returncode, done.stdout, done.stderr

    assert run() == (0, "", "")
    assert ws.run("stop", env={"LSPTAPE_HOME": str(home)}).stdout == "Stopped.\n"
    (ws.bin / "lsptape").unlink()
    assert run() == (0, "", "")


def test_an_unknown_host_is_a_usage_error(ws):
    done = ws.run("init", "vim")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "claude, codex, gemini, opencode" in done.stderr
