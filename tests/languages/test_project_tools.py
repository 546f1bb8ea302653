"""Servers that are installed for a project rather than on PATH."""

import sys

import pytest

from lsptape.recorder.servers.config import Config
from tests.support.workspace import SCRIPTED_SERVER


def put_program(ws, path, text=f"exec {sys.executable} -S {SCRIPTED_SERVER} pull"):
    ws.write(path, f"#!/bin/sh\n{text}\n")
    (ws.root / path).chmod(0o755)


def commit(ws, *paths):
    ws.git("add", "--force", ".", *paths)
    ws.git("commit", "--allow-empty", "-m", "Add files")


def programs(ws, path, folder=""):
    config = Config(ws.places, ws.env)
    launches = (
        e for spec in config.covering(path) for e in config.for_project(spec, folder).launches
    )
    return [each.command[0].removeprefix(f"{ws.root}/") for each in launches if not each.refusal]


@pytest.mark.parametrize("tools", ["node_modules/.bin", "site/.venv/bin", "site/styles/venv/bin"])
def test_a_server_that_only_the_project_has_judges_it(ws, tools):
    commit(ws)
    put_program(ws, f"{tools}/vscode-css-language-server")
    ws.write("site/styles/a.css", "ERROR planted\n")
    assert "planted" in ws.check("site/styles/a.css")


def test_each_project_has_its_own_version_before_that_on_path(ws):
    ws.install("gopls")
    for project in "ab":
        put_program(ws, f"{project}/node_modules/.bin/gopls")
    on_path = str(ws.bin / "gopls")
    assert programs(ws, "a/x.go", "a") == ["a/node_modules/.bin/gopls", on_path]
    assert programs(ws, "b/x.go", "b") == ["b/node_modules/.bin/gopls", on_path]
    assert programs(ws, "c/x.go", "c") == [on_path]
    ws.env["LSPTAPE_GO_CMD"] = "gopls"
    assert programs(ws, "a/x.go", "a") == [on_path]


def test_a_tracked_program_waits_for_trust(ws):
    put_program(ws, "site/node_modules/.bin/vscode-css-language-server")
    ws.write("site/a.css", "ERROR planted\n")
    commit(ws)
    assert "`lsptape trust`" in (answer := ws.check("site/a.css")) and "unknown" in answer
    ws.run("trust")
    assert "planted" in ws.check("site/a.css")


@pytest.mark.parametrize("installer", ["npm", "pnpm"])
def test_so_does_a_tracked_package_that_an_install_has_linked(ws, installer):
    put_program(ws, "packages/own/run")
    commit(ws)
    (ws.root / "node_modules/.bin").mkdir(parents=True)
    (ws.root / "node_modules/own").symlink_to("../packages/own")
    if installer == "npm":
        (ws.root / "node_modules/.bin/gopls").symlink_to("../own/run")
    else:
        put_program(ws, "node_modules/.bin/gopls", 'exec node "$basedir/../own/run" "$@"')
    assert programs(ws, "a.go") == []
    ws.run("trust")
    assert programs(ws, "a.go") == ["node_modules/.bin/gopls"]


def test_so_does_a_program_that_a_checkout_brings_later(ws):
    put_program(ws, "node_modules/.bin/gopls")
    config = Config(ws.places, ws.env)
    commit(ws)
    (launch,) = config.for_project(*config.covering("a.go"), "").launches
    assert "`lsptape trust`" in launch.refusal


def test_a_projects_tsc_is_a_server_only_from_version_7(ws):
    put_program(ws, "node_modules/.bin/tsc")
    ws.write("node_modules/typescript/package.json", '{"version": "5.9.3"}')
    assert programs(ws, "a.ts") == []
    ws.write("node_modules/typescript/package.json", '{"version": "7.1.2"}')
    assert programs(ws, "a.ts") == ["node_modules/.bin/tsc"]
