"""Old against new, where a server cannot be shown the old texts: files that went, and settings."""

import json

import pytest

from tests.live.test_project_shapes import listed, run, shell, start, typescripts
from tests.live.test_sweeps import broken, tsconfig

pythons = pytest.mark.parametrize("server", ["ty", "pyright"])

# `use.py` never names `price`, and has an older error.
PYTHON = {
    "pyproject.toml": "",
    "price.py": "def price(n: int) -> int:\n    return n\n",
    "api.py": "from price import *\n",
    "use.py": 'from api import price\n\nprice("older")\nolder: int = ""\n',
    "tax.py": "RATE = 1\n",
    "till.py": "from tax import RATE\n",
}


def held_for(ws, **who):
    assert "Covered: " in ws.query("diagnostics", **who)
    return ws.turn(stopping=True, **who)


@pythons
def test_what_follows_from_a_deletion_is_the_agents_and_nothing_else_is(ws, server):
    start(ws, server, PYTHON)
    run(ws, "rm price.py")
    assert broken(held := held_for(ws)) == {"api.py", "use.py"}
    assert "Error (4:" not in held


@pythons
def test_two_sessions_each_delete_a_module(ws, server):
    start(ws, server, PYTHON)
    for session, path in ("one", "price.py"), ("two", "tax.py"):
        ws.ask("shell_started", session=session)
        shell(ws, f"rm {path}")
        ws.ask("shell_finished", session=session, autodiag=False)
    assert broken(held_for(ws, session="one")) == {"api.py", "use.py"}
    assert broken(held_for(ws, session="two")) == {"till.py"}


@pythons
def test_an_error_that_two_sessions_cause_alone_is_the_first_ones(ws, server):
    start(ws, server, PYTHON)
    ws.ask("shell_started", session="one")
    shell(ws, "rm price.py")
    ws.ask("announce", "api.py", session="two")
    ws.edit("api.py", "", session="two")
    ws.ask("shell_finished", session="one")
    assert broken(held := held_for(ws, session="one")) == {"use.py"}
    assert "Error (1:" in held and "Error (4:" not in held
    assert broken(held_for(ws, session="two")) == set()


@pythons
def test_a_deletion_from_an_editable_install(ws, server):
    packages = "$(echo .venv/lib/*/site-packages)"
    files = {
        ".gitignore": ".venv\n",
        "pyproject.toml": "",
        "libs/net/shop/__init__.py": "",
        "libs/net/shop/price.py": PYTHON["price.py"],
        "libs/net/shop/tax.py": "",
        "use.py": "from shop.price import price\n",
        "old.py": "import absent\n",
    }
    install = f"python3 -m venv --without-pip .venv && echo $PWD/libs/net > {packages}/shop.pth"
    start(ws, server, files, install)
    run(ws, "rm libs/net/shop/price.py")
    assert broken(held_for(ws)) == {"use.py"}
    # The mirror has more search paths, and ty lists them in the older error's message.
    run(ws, "rm libs/net/shop/tax.py && echo 'import shop.tax' >> old.py")
    assert "Error (2:8)" in (held := held_for(ws)) and "absent" not in held


@typescripts
def test_a_deletion_from_a_linked_package(ws, server):
    files = {
        ".gitignore": "node_modules\n",
        "core/package.json": json.dumps({"name": "@shop/core", "types": "src/index.ts"}),
        "core/tsconfig.json": tsconfig(),
        "core/src/index.ts": 'export * from "./each";\n',
        "core/src/each.ts": "export function each(f: (n: number) => void) {}\n",
        "app/tsconfig.json": tsconfig(),
        "app/src/use.ts": 'import { each } from "@shop/core";\neach((n) => n);\n',
        "app/src/older.ts": 'import "@shop/core";\nexport const older: string = 1;\n',
    }
    link = "mkdir -p app/node_modules/@shop && ln -s ../../../core app/node_modules/@shop/core"
    start(ws, server, files, link)
    run(ws, "rm core/src/each.ts")
    assert broken(held := held_for(ws)) == {"core/src/index.ts", "app/src/use.ts"}
    assert "7006" in held  # The parameter has lost its type.


@typescripts
def test_stricter_typescript_settings(ws, server):
    files = {
        "tsconfig.json": tsconfig(strict=False),
        "src/lax.ts": "export function f(x) {}\n",
        "src/older.ts": "export const older: string = 1;\n",
    }
    start(ws, server, files)
    ws.ask("announce", "tsconfig.json")
    ws.edit("tsconfig.json", tsconfig())
    assert broken(held_for(ws)) == {"src/lax.ts"}


@pythons
def test_an_older_python_in_the_settings(ws, server):
    settings = '[tool.pyright]\npythonVersion = "{0}"\n'
    if server == "ty":
        settings = '[tool.ty.environment]\npython-version = "{0}"\n'
    files = {"pyproject.toml": settings.format(3.12), "new.py": "from typing import override\n"}
    start(ws, server, PYTHON | files)
    run(ws, "sed -i s/3.12/3.11/ pyproject.toml")
    assert listed(ws) == {"new.py"}
    assert broken(held_for(ws)) == {"new.py"}


@typescripts
def test_a_new_file_that_shadows_a_folder(ws, server):
    files = {
        "tsconfig.json": tsconfig(),
        "src/price/index.ts": "export const price = 1;\n",
        "src/use.ts": 'import { price } from "./price";\nprice;\n',
    }
    start(ws, server, files)
    ws.edit("src/price.ts", "export const rate = 1;\n")
    assert broken(held_for(ws)) == {"src/use.ts"}
