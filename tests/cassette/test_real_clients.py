"""Two clients that are not ours: recorded through the proxy, then served in another folder."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.cassette import pygls_client
from tests.cassette.shelf import CALC
from tests.support.programs import LSPTAPE, require


@pytest.fixture
def elsewhere(ws):
    (folder := ws.folder / "elsewhere [2] é").mkdir()
    return folder


def neovim(folder, env, *command):
    (folder / "calc.ts").write_text((CALC.parent / "workspace/calc.ts").read_text())
    script = Path(__file__).with_name("neovim.lua")
    arguments = [require("nvim"), "--clean", "-n", "-l", script, "calc.ts", *command]
    done = subprocess.run(arguments, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert unquote(seen["definition"][0].pop("targetUri")) == f"file://{folder}/calc.ts"
    return seen


def test_neovim_sees_the_same_from_the_cassette(ws, elsewhere):
    ws.install("typescript-language-server")
    live = neovim(ws.root, ws.env, LSPTAPE, "proxy", "--", "typescript-language-server", "--stdio")
    assert live["after"] == [[9, 6, "Type 'number' is not assignable to type 'string'."]]
    ws.run("export", cassette := ws.folder / "neovim.jsonl").check_returncode()

    assert neovim(elsewhere, ws.env | {"PATH": ""}, LSPTAPE, "serve", cassette) == live
    replayed = ws.run("replay", cassette, "--print")
    assert replayed.returncode == 0
    assert "  |   Error (10:7) [typescript] 2322: " in replayed.stdout
    assert "(already there)" in replayed.stdout


def test_a_pygls_client_sees_the_same_from_the_cassette(ws, elsewhere):
    ws.install("pyright-langserver")
    command = LSPTAPE, "proxy", "--", "pyright-langserver", "--stdio"
    live = before, after = asyncio.run(pygls_client.session(command, ws.root, ws.env))
    assert (len(before[0]), len(after[0])) == (1, 2)
    assert before[1] != after[1]
    ws.run("export", cassette := ws.folder / "pygls.jsonl").check_returncode()

    command = LSPTAPE, "serve", cassette
    assert asyncio.run(pygls_client.session(command, elsewhere, {"PATH": ""})) == live
    told = json.loads(ws.run("why", "sums.py:2", "--json").stdout)
    assert [decision["verdict"] for decision in told] == ["pending", "injected"]


def test_neovim_types_and_jumps_into_the_standard_library_with_no_server(ws, elsewhere):
    def run(folder, mode):
        options = "--dir", ws.folder / "tapes", "--server", "pyright-langserver", "--mode", mode
        script = require("nvim"), "--clean", "-n", "-l", Path(__file__).with_name("typing.lua")
        command = LSPTAPE, "run", *options, "--", *script
        done = subprocess.run(command, cwd=folder, env=ws.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    ws.install("pyright-langserver")
    (ws.bin / "python3").unlink(missing_ok=True)
    (ws.bin / "python3").symlink_to(Path(sys.executable).resolve())
    run(ws.root, "rewrite")
    (ws.bin / "pyright-langserver").unlink()
    run(elsewhere, "none")
