"""Scripts that are known by their first lines, and files that `lsp.json` names."""

import json

import pytest

from lsptape.recorder.workspace.file_types import file_type
from tests.languages.helpers import TYPESCRIPT_7, told

PRICE = "def price(n: int) -> int:\n    return n\n"
TILL = "#!/usr/bin/env python3\nfrom price import price\n\nprice(1)\n"


def by_a_command(ws, change):
    ws.ask("shell_started", command_id="one")
    change()
    return ws.ask("shell_finished", command_id="one")["text"] + ws.query("diagnostics")


def verdict(ws, path):
    return json.loads(ws.run("why", path, "--json").stdout)[-1]["verdict"]


@pytest.mark.parametrize(
    ("start", "expected"),
    {
        "#!/bin/sh -e\n": ".sh",
        "#! /usr/bin/env bash\r\n": ".sh",
        "\ufeff#!/opt/env/bin/python3.12\n": ".py",
        "#!/usr/bin/env -S uv run --script\n": ".py",
        "#!/usr/bin/env -S NODE_ENV=test node --trace-warnings\n": ".js",
        "#!/bin/zsh\n": ".zsh",
        "#!/usr/bin/make -f\n": "",
        "#!\nbash\n": "",
        "\x7fELF\0": "",
    }.items(),
)
def test_a_first_line(tmp_path, start, expected):
    (tmp_path / "tool").write_bytes(start.encode())
    (tmp_path / "tool.TXT").write_bytes(start.encode())
    assert file_type(str(tmp_path), "tool") == expected
    assert file_type(str(tmp_path), "tool.TXT") == ".txt"


@pytest.mark.parametrize("server", ["ty", "pyright-langserver"])
def test_a_python_script_is_swept_searched_and_explained(ws, server):
    ws.install(server)
    ws.seed({"price.py": PRICE, "till": TILL, "idle": "#!/usr/bin/python3\n", "notes": "price()\n"})
    assert ws.check("price.py") == "price.py: clean"

    ws.edit("price.py", PRICE.replace("n: int", "n: int, tax: int"))
    assert "## till\n  Error (4:" in ws.query("diagnostics")
    assert [verdict(ws, "idle"), verdict(ws, "notes")] == ["unharmed", "unaffected"]
    assert "price.py:1:5" in ws.query("goToDefinition", "till", 4, 1)


@pytest.mark.parametrize("programs", [["typescript-language-server"], TYPESCRIPT_7], ids=["5", "7"])
def test_a_node_script_is_judged_beside_a_tsconfig(ws, programs):
    ws.install(*programs)
    ws.seed({"tsconfig.json": "{}", "a.ts": "", "bin/run": "#!/usr/bin/env node\nlet a = 1;\n"})
    assert "Error" not in ws.check("bin/run")
    assert "Error (2:" in ws.edit("bin/run", "#!/usr/bin/env node\nlet a = ;\n")


def test_a_script_goes_with_its_first_line(ws):
    ws.script("version", name="shell", extension=".sh")
    ws.script(name="python", extension=".py")
    ws.seed({"tool": "ERROR in plain text\n"})
    assert '"filenameToLanguage": {"tool"' in ws.check("tool")

    assert "[shell]: one" in by_a_command(ws, lambda: ws.write("tool", "#!/bin/sh\nERROR one\n"))
    heard = told(ws, "tool", "#!/usr/bin/python\nERROR two\n", "[python]: two")
    assert "[shell]" not in heard + ws.check("tool")
    assert "Error" not in by_a_command(ws, (ws.root / "tool").unlink)


def test_lsp_json_names_files(ws):
    names = {"CMakeLists.txt": "cmake", "Dockerfile*": "dockerfile"}
    ws.script(extensionToLanguage=None, filenameToLanguage=names)
    ws.seed({"Dockerfile": "HAS base\n", "Dockerfile.dev": "", "lib/CMakeLists.txt": ""})
    ws.seed({"CMakeLists.txt": "NEEDS base\n", "notes.txt": "ERROR unseen\n"})
    assert ws.check("Dockerfile") == "Dockerfile: clean"
    assert "No language server covers .txt" in ws.check("notes.txt")

    heard = by_a_command(ws, lambda: ws.write("Dockerfile", "ERROR planted\n"))
    assert "planted" in heard
    assert "## CMakeLists.txt" in heard
    assert verdict(ws, "lib/CMakeLists.txt") == "unharmed"
    assert ws.query("hover", "Dockerfile", 1, 1) == "ERROR planted"
    opened = [e.message for e in ws.events("sent") if e.method == "textDocument/didOpen"]
    assert opened[0]["params"]["textDocument"]["languageId"] == "dockerfile"
    assert "reported no error in CMakeLists.txt" in ws.run("doctor", "scripted").stdout
