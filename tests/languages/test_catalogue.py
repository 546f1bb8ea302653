"""Which built-in server a file goes to, and what is said of those that a workspace lacks."""

import json

import pytest

from lsptape.recorder.languages.svelte import SVELTE
from lsptape.recorder.languages.typescript.runtimes import is_for_deno
from lsptape.recorder.lsp.spec import Surroundings
from lsptape.recorder.servers.config import Config
from tests.languages.helpers import odd_entry
from tests.languages.test_project_tools import put_program


def names(ws, path):
    config = Config(ws.places, ws.env)
    return [spec.name for spec in (*config.servers, *config.missing) if spec.covers(path)]


@pytest.mark.parametrize(
    ("files", "is_deno"),
    [
        ("", False),
        ("deno.jsonc", True),
        ("deno.json tsconfig.json", True),
        ("deno.json package.json", True),
        ("deno.lock package.json tsconfig.json", True),
        ("deno.json package.json tsconfig.json", False),
        ("deno.json package.json pnpm-lock.yaml", False),
        ("deno.json app/package.json", False),
        ("package.json package-lock.json app/deno.json", True),
        ("pnpm-lock.yaml app/package.json app/deno.json", False),
        ("pnpm-lock.yaml app/package.json app/tsconfig.json app/deno.lock", False),
        ("pnpm-lock.yaml app/package.json app/deno.json app/deno.lock", True),
    ],
)
def test_the_nearest_manifests_choose_between_deno_and_node(ws, files, is_deno):
    ws.seed(dict.fromkeys(files.split(), "{}"))
    assert names(ws, "app/src/a.ts") == ["deno" if is_deno else "typescript"]


def test_so_do_a_deno_workspace_the_editors_settings_and_supabase(ws):
    ws.seed({"a/deno.json": '{"workspace": ["./apps/*"]}', "a/apps/web/package.json": "{}"})
    ws.seed({"package.json": "{}", ".vscode/settings.json": '{"deno.enablePaths": ["./edge/"]}'})
    folders = ["a/apps/web/src", "edge/api", "supabase/functions/hello", "edges", "supabase"]
    assert [is_for_deno(str(ws.root), each) for each in folders] == [True] * 3 + [False] * 2


def test_files_that_are_known_by_name(ws):
    for path in ("Dockerfile", "a/Dockerfile.dev", "Containerfile", "api.Dockerfile", "dockerfile"):
        assert names(ws, path) == ["dockerfile"]
    assert names(ws, "Dockerfile.dockerignore") == names(ws, "Dockerfile.j2") == []
    assert names(ws, "Dockerfile.md") == ["markdown"]
    assert (names(ws, "Dockerfile-build.sh"), names(ws, "Dockerfile.txt")) == (["bash"], [])
    assert (names(ws, "a/CMakeLists.txt"), names(ws, "a.txt")) == (["cmake"], [])


def test_an_entry_switches_a_built_in_server_off_for_its_files(ws):
    by_name = odd_entry(extensionToLanguage={}, filenameToLanguage={"Dockerfile.*": "docker"})
    entries = {f"my{each}": odd_entry(extension=each) for each in (".toml", ".md", ".py")}
    ws.configure("lsp.json", entries | {"own": by_name})
    assert names(ws, "a.toml") == ["my.toml"]
    assert (names(ws, "a.md"), names(ws, "a.markdown")) == (["my.md"], ["markdown"])
    assert (names(ws, "Dockerfile.dev"), names(ws, "Dockerfile")) == (["own"], ["dockerfile"])
    assert names(ws, "a.py") == ["python", "my.py"]
    assert "toml" not in [spec.name for spec in Config(ws.places, ws.env).missing]


def test_an_agent_is_not_told_of_a_missing_server_until_it_asks(ws):
    ws.seed({"docs/a.py": "", "docs/README.md": ""})
    for path in ("docs/README.md", "pyproject.toml", "Dockerfile"):
        assert ws.edit(path, "# [\n") + ws.turn() + ws.turn(stopping=True) == ""
        assert ws.verdicts(path) == ["no_server"]
    assert "pip install tombi" in ws.check("pyproject.toml")
    assert "No language server" not in ws.query("moveFile", "docs", new_name=f"{ws.root}/manual")


def test_doctor_leads_with_the_workspaces_languages_and_init_ends_with_those_unserved(ws):
    ws.seed({"a.py": "", "a.toml": "", "b.toml": "", "edge/deno.json": "{}", "edge/a.ts": ""})
    ws.seed({".gitignore": "made\n", "made/a.go": "", "ruff.toml": ""})
    ws.install("ruff")
    rows = json.loads(ws.run("doctor", "--json").stdout)["servers"]
    present = [(row["name"], row["files"]) for row in rows if row["files"]]
    assert present == [("toml", 3), ("python", 1), ("json", 1), ("deno", 1), ("ruff", 1)]
    assert [row["verdict"] for row in rows[:5]] == ["missing", "ok", "missing", "missing", "ok"]

    assert ws.run("init", "claude").stdout.splitlines()[-3:] == [
        "  toml: pip install tombi",
        "  json: npm i -g vscode-langservers-extracted",
        "  deno: npm i -g deno",
    ]


def test_status_names_a_subprojects_server_and_what_waits_with_no_daemon(ws):
    put_program(ws, "site/node_modules/.bin/svelteserver")
    files = ("package.json", "svelte.config.js", "eslint.config.js", "A.svelte")
    ws.seed({".gitignore": "node_modules\n"} | {f"site/{name}": "" for name in files})
    report = json.loads(ws.run("status", "--json").stdout)
    assert "svelte" in [row["name"] for row in report["servers"]] and report["daemon"] is None
    waiting = [(*each["servers"], each["cause"].split()[0]) for each in report["waiting"]]
    assert waiting == [("svelte", "site/svelte.config.js"), ("eslint", "site/eslint.config.js")]
    ws.run("trust")
    assert json.loads(ws.run("status", "--json").stdout)["waiting"] == []


@pytest.mark.parametrize("hidden", ["link", "cache"])
def test_a_svelte_config_that_the_daemon_does_not_list_waits_too(ws, hidden):
    ws.seed({"run.js": "", "site/CACHEDIR.TAG": ""})
    if hidden == "link":
        (ws.root / "svelte.config.js").symlink_to("run.js")
    else:
        ws.write("site/svelte.config.js", "")
    around = Surroundings(str(ws.root), "", {}, ["run.js"], Config(ws.places, ws.env).is_untrusted)
    [launch] = SVELTE.adapt(SVELTE, around).launches
    assert launch.options == {"isTrusted": False} and "svelte.config.js" in launch.withheld
