"""Neovim's editing session on a small project, recorded against a real server."""

import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import LSPTAPE, require
from tests.support.workspace import wait_until


class Project(NamedTuple):
    """The first file is the one that is edited."""

    files: dict[str, str]
    name: str
    typed: str


PYTHON = Project(
    {
        "till.py": "import json\n\nfrom prices import price\n\n\n"
        "def total(count: int) -> str:\n    return price(count) + price(unknown)\n\n\n"
        'print(total(2), "😀", Path)\n',
        "prices.py": 'def price(count: int) -> int:\n    """In cents."""\n    return 250 * count\n',
        "pyproject.toml": '[project]\nname = "till"\nversion = "1"\n',
    },
    "price",
    "json.dumps(price())",
)
GO = Project(
    {
        "till.go": 'package main\n\nimport "fmt"\n\nfunc main() {\n'
        '\tvar total string = price(2)\n\tfmt.Println(total, price(3), "😀")\n}\n',
        "prices.go": "package main\n\n// In cents.\nfunc price(n int) int { return 250 * n }\n",
        "go.mod": "module example.invalid/till\n\ngo 1.21\n",
    },
    "price",
    "fmt.Print(price())",
)


def record_editing(ws, project, *server):
    """The cassette. The project is left in `ws.root` as Neovim saved it."""
    ws.seed(project.files)
    cassette, script = ws.folder / "editing.jsonl", Path(__file__).with_suffix(".lua")
    editor = [require("nvim"), "--clean", "-n", "-l", script, next(iter(project.files))]
    command = [*editor, project.name, project.typed, LSPTAPE, "record", cassette, "--", *server]
    done = subprocess.run(command, cwd=ws.root, env=ws.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    wait_until(cassette.exists)
    return cassette
