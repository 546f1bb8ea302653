"""Each language on its real server: every operation, a planted error, and its fix."""

from pathlib import Path

import pytest

from lsptape.replay.model.operations import OPERATIONS
from lsptape.replay.render.navigation import INDEXING_NOTE
from tests.languages import projects
from tests.languages.helpers import TYPESCRIPT_7, servers, told
from tests.support.programs import TOOLS, require

TLS = "typescript-language-server"
# basedpyright's own defaults warn of much more.
STANDARD_PYTHON = projects.PYTHON._replace(
    files=projects.PYTHON.files | {"pyrightconfig.json": '{ "typeCheckingMode": "standard" }\n'}
)
STORIES = {
    "typescript": (projects.TYPESCRIPT, [TLS]),
    "typescript-7": (projects.TYPESCRIPT, TYPESCRIPT_7),
    "javascript": (projects.JAVASCRIPT, [TLS]),
    "python-pyright": (projects.PYTHON, ["pyright-langserver"]),
    "python-basedpyright": (STANDARD_PYTHON, ["basedpyright-langserver"]),
    "python-ty": (projects.PYTHON, []),
    "go": (projects.GO, ["gopls", "go"]),
    "rust": (projects.RUST, ["rust-analyzer", "cargo", "rustc"]),
    "json": (projects.JSON, ["vscode-json-language-server"]),
    "yaml": (projects.YAML, ["yaml-language-server"]),
    "html": (projects.HTML, ["vscode-html-language-server"]),
    "css": (projects.CSS, ["vscode-css-language-server"]),
    "shell": (projects.SHELL, ["bash-language-server", "shellcheck"]),
    "c": (projects.C, ["clangd"]),
    "cpp": (projects.CPP, ["clangd"]),
    "php": (projects.PHP, ["intelephense"]),
}
NEW_NAMES = {"rename": "gauge"}


def navigate(ws, project):
    path, answers = next(iter(project.files)), {}
    for name, operation in OPERATIONS.items():
        if operation.method and name != "codeAction":
            arguments = {
                "position": project.at.get(name, project.at[""]),
                "query": {"query": "measure"},
                "file": {},
            }[operation.needs]
            if operation.edits:
                moved = Path(path).with_stem("moved")
                arguments = arguments | {"new_name": NEW_NAMES.get(name) or str(moved)}
            # Whether a server has finished indexing is a matter of timing.
            answers[name] = ws.query(name, path, **arguments).removesuffix(f"\n{INDEXING_NOTE}")
    return answers


def break_and_fix(ws, project):
    path, text = next(iter(project.files.items()))
    assert f"## {path}" in told(ws, path, text.replace(*project.plant), project.error)
    answers = {name: ws.query(name, path) for name in ("diagnostics", "codeAction")}
    assert project.error not in ws.edit(path, text)
    assert ws.query("diagnostics", path) == f"{path}: clean"
    return answers


def tell(ws, project):
    """The transcript. It also checks that the server wrote nothing into the workspace."""
    ws.seed(project.files)
    before = set(ws.root.rglob("*"))
    answers = navigate(ws, project) | break_and_fix(ws, project)
    assert set(ws.root.rglob("*")) == before
    return "\n".join(f"> {name}\n{answer}" for name, answer in answers.items())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.heavy] * (name == "php")) for name in STORIES]
)
def test_with_no_configuration(ws, snapshot, name):
    project, programs = STORIES[name]
    ws.install(*programs)
    assert tell(ws, project) == snapshot
    running = [(root, row["state"]) for (_, root), row in servers(ws).items()]
    assert running == [(".", "running")] * (2 if "pyright" in name else 1)  # ty answers for it too.
    ws.keep(f"language-{name}")


def test_pylsp(ws, snapshot):
    ws.env["LSPTAPE_PYTHON_CMD"] = require("pylsp")  # Else lsptape's own ty comes first.
    assert tell(ws, projects.PYTHON) == snapshot
    ws.keep("language-python-pylsp")


def test_vue_takes_two_servers(ws, snapshot):
    ws.install(TLS, "vue-language-server")
    (ws.root / "node_modules").mkdir()
    (ws.root / "node_modules/vue").symlink_to(TOOLS / "node/node_modules/vue")
    assert tell(ws, projects.VUE) == snapshot

    text = projects.VUE.files["src/App.vue"]
    both = text.replace('v-if="area"', "v-if").replace("{{ area", "{{ aria")
    ws.edit("src/App.vue", both)
    found = ws.query("diagnostics", "src/App.vue")
    assert "[vue] 28: v-if/v-else-if is missing expression." in found
    assert "[typescript] 2339: Property 'aria' does not exist" in found
    assert ws.query("diagnostics", "src/main.ts") == "src/main.ts: clean"
    relayed = [e.message for e in ws.events("sent") if e.method == "tsserver/response"]
    assert Path(relayed[0]["params"][0][1]["configFileName"]) == ws.root / "tsconfig.json"
    ws.keep("language-vue")


def test_a_language_needs_only_an_entry(ws, snapshot):
    ws.install("lua-language-server")
    project = projects.LUA
    path, text = next(iter(project.files.items()))
    ws.seed({path: text.replace(*project.plant)})
    ws.write("a.cob", "")
    guidance = ws.query("diagnostics", "a.cob", session="before")
    assert '"extensionToLanguage": {".cob": "cob"}' in guidance

    entry = {"command": "lua-language-server", "extensionToLanguage": {".lua": "lua"}}
    ws.configure("lsp.json", {"lua": entry | {"args": [f"--logpath={ws.home}"]}})
    assert "lua" in ws.run("reload").stdout
    assert project.error in ws.query("diagnostics", path)
    assert navigate(ws, project) | {"codeAction": ws.query("codeAction", path)} == snapshot
    ws.edit(path, text)
    assert ws.query("diagnostics", path) == f"{path}: clean"
