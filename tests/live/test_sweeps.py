"""An edit breaks a file that nothing points at, on real servers. Rust is in test_rust.py."""

import json
import os
import re
import signal
from typing import NamedTuple

import pytest

from lsptape.recorder.lsp.documents import MAX_OPEN
from tests.languages.helpers import TYPESCRIPT_7
from tests.support.blocks import unfolded
from tests.support.workspace import wait_until


class Shop(NamedTuple):
    """`price` gains a parameter. `users` call it: in its own project, and in another."""

    programs: list[str]
    files: dict[str, str]
    price: str
    breaking: tuple[str, str]
    users: tuple[str, str]
    # A file with an older error, one that no project checks, and one that cannot be affected.
    older: str
    stray: str
    apart: str
    harmless: str


def tsconfig(**more):
    options = {"strict": True, "module": "esnext", "moduleResolution": "bundler", "types": []}
    return json.dumps({"compilerOptions": options | more, "include": ["src"]})


TYPESCRIPT = Shop(
    ["typescript-language-server"],
    {
        "core/tsconfig.json": tsconfig(),
        "core/src/price.ts": "export function price(n: number) {\n  return n;\n}\n",
        "core/src/credentials.ts": 'import {\n  price, // net\n} from "./price";\nprice(1);\n',
        "core/src/older.ts": 'import "./price";\nexport const older: string = 1;\n',
        "core/test/price.test.ts": 'import { price } from "../src/price";\nprice(1);\n',
        "shop/tsconfig.json": tsconfig(paths={"@net": ["../core/src/price.ts"]}),
        "shop/src/till.ts": 'import * as net from "@net";\nnet.price(1);\n',
        "docs/tsconfig.json": tsconfig(),
        "docs/src/page.ts": "export const page = 1;\n",
    },
    "core/src/price.ts",
    ("n: number", "n: number, tax: number"),
    ("core/src/credentials.ts", "shop/src/till.ts"),
    "core/src/older.ts",
    "core/test/price.test.ts",
    "docs/src/page.ts",
    "export const n{} = 1;\n",
)
PYTHON = Shop(
    ["pyright-langserver"],
    {
        "core/pyproject.toml": '[tool.pyright]\nexclude = ["sketch"]\n',
        "core/price.py": "def price(n: int) -> int:\n    return n\n",
        "core/credentials.py": "from price import (  # net (of tax)\n    price,\n)\n\nprice(1)\n",
        "core/older.py": "import price\n\nolder: str = 1\n",
        "core/sketch/idea.py": "from price import price\n\nprice(1)\n",
        "shop/pyproject.toml": '[tool.pyright]\nextraPaths = ["../core"]\n',
        "shop/till.py": "if True: import \\\n    price as net\n\nnet.price(1)\n",
        "docs/pyproject.toml": "",
        "docs/page.py": "page = 1\n",
    },
    "core/price.py",
    ("n: int", "n: int, tax: int"),
    ("core/credentials.py", "shop/till.py"),
    "core/older.py",
    "core/sketch/idea.py",
    "docs/page.py",
    "n{} = 1\n",
)
GO = Shop(
    ["gopls", "go"],
    {
        "core/go.mod": "module example.invalid/net\n\ngo 1.21\n",
        "core/price.go": "package net\n\nfunc Price(n int) {}\n",
        "core/cmd/credentials.go": "package main\n\nimport (\n\t// net (of tax)\n"
        '\t"example.invalid/net"\n)\n\nfunc main() { net.Price(1) }\n',
        "core/older/older.go": "package older\n\nvar Older string = 1\n",
        "core/tagged.go": "//go:build rare\n\npackage net\n\nfunc F() { Price(1) }\n",
        "shop/go.mod": "module example.invalid/shop\n\ngo 1.21\n\n"
        "require example.invalid/net v0.0.0\n\nreplace example.invalid/net => ../core\n",
        "shop/till.go": 'package shop\n\nimport "example.invalid/net"\n\n'
        "func F() { net.Price(1) }\n",
        "docs/go.mod": "module example.invalid/docs\n\ngo 1.21\n",
        "docs/page.go": "package docs\n",
    },
    "core/price.go",
    ("n int", "n, tax int"),
    ("core/cmd/credentials.go", "shop/till.go"),
    "core/older/older.go",
    "core/tagged.go",
    "docs/page.go",
    "package net\n\nvar N{} = 1\n",
)
TY_SETTINGS = {
    "core/pyproject.toml": '[tool.ty.src]\nexclude = ["sketch"]\n',
    "shop/pyproject.toml": '[tool.ty.environment]\nextra-paths = ["../core"]\n',
}
SHOPS = {
    "typescript": TYPESCRIPT,
    "typescript-7": TYPESCRIPT._replace(programs=TYPESCRIPT_7[1:]),
    "pyright": PYTHON,
    "ty": PYTHON._replace(programs=["ty"], files=PYTHON.files | TY_SETTINGS),
    "go": GO,
}


@pytest.fixture(params=SHOPS)
def shop(request, ws):
    shop = SHOPS[request.param]
    ws.install(*shop.programs)
    ws.seed(shop.files)
    return shop


def break_price(ws, shop, **who):
    ws.ask("announce", shop.price, **who)
    return ws.edit(shop.price, shop.files[shop.price].replace(*shop.breaking), **who)


def broken(text):
    return set(re.findall(r"^## (.*)\n  Error", unfolded(text), re.MULTILINE))


def heard_at_steps(ws, heard="", **who):
    """All that comes unasked, until the sweep has ended."""
    heard = [heard]

    def has_ended():
        swept = [each.stage for each in ws.events("swept", who.get("session"))]
        heard.append(ws.turn(**who))
        return swept[-1:] == ["rest"]

    wait_until(has_ended, 90)
    return "\n".join(heard)


def verdict(ws, path):
    return json.loads(ws.run("why", path, "--json").stdout)[-1]["verdict"]


def test_a_first_edit_is_followed_into_every_project(ws, shop):
    heard = heard_at_steps(ws, break_price(ws, shop))
    assert broken(heard) == set(shop.users)
    assert "already there" not in heard

    listing = ws.query("diagnostics")
    assert broken(listing) == set(shop.users)
    assert "\nCovered: " in listing
    assert verdict(ws, shop.older) == "unharmed"
    assert f"\nNot covered: {shop.stray}: " in listing
    assert f"{shop.stray} (out of reach)" in heard
    assert verdict(ws, shop.stray) == "not_reached"
    assert verdict(ws, shop.apart) == "unaffected"
    assert {each.path for each in ws.events("seen")} == {shop.price, *shop.users}

    assert broken(ws.turn(stopping=True)) == set(shop.users)
    assert ws.turn(stopping=True) == ""
    ws.edit(shop.price, shop.files[shop.price])
    assert not broken(ws.query("diagnostics"))


def test_a_kill_loses_nothing_and_another_session_hears_nothing(ws, shop):
    ws.query("diagnostics", shop.price, session="other")
    ws.query("diagnostics", shop.price, session="maker")
    pid = ws.ask("status")["data"]["pid"]
    heard = break_price(ws, shop, session="maker")
    os.kill(pid, signal.SIGKILL)

    ws.ask("announce", shop.older, session="other")
    ws.edit(shop.older, shop.files[shop.older] + "\n", session="other")
    assert broken(heard_at_steps(ws, heard, session="maker")) == set(shop.users)
    assert broken(ws.query("diagnostics", session="other")) == {shop.older}
    assert ws.turn(stopping=True, session="other") == ""


def test_a_codemod_that_commits(ws, shop):
    folder, suffix = os.path.dirname(shop.price), os.path.splitext(shop.price)[1]
    many = {f"{folder}/many{n}{suffix}": shop.harmless.format(n) for n in range(120)}
    ws.seed(many)
    ws.git("add", ".")
    ws.git("commit", "-m", "Start")
    ws.turn()

    ws.ask("shell_started")
    for path, text in many.items():
        ws.write(path, text + "\n")
    ws.write(shop.price, shop.files[shop.price].replace(*shop.breaking))
    ws.git("commit", "-am", "Tax")
    heard = ws.ask("shell_finished", command="codemod && git commit -am Tax")["text"]
    assert broken(heard_at_steps(ws, heard)) == set(shop.users)
    assert {each.path for each in ws.events("checked")} == {*many, shop.price, *shop.users}


def test_searches_cover_every_project(ws, shop):
    name = "Price" if shop is GO else "price"
    references = ws.query("findReferences", shop.price, symbol=name)
    assert all(f"{user}:" in references for user in shop.users)
    page = next(path for path in shop.files if "page." in path)
    ws.write(page, shop.harmless.format("eedle").replace("package net", "package docs"))
    assert page in ws.query("workspaceSymbol", query="needle")
    callers = ws.query("incomingCalls", shop.price, symbol=name)
    assert shop.users[1] in callers or "(Not searched: shop: " in callers


def test_a_deletion_reaches_only_its_maker(ws, shop):
    ws.turn(session="other")
    ws.turn(session="maker")
    ws.ask("shell_started", session="maker")
    (ws.root / shop.price).unlink()
    heard = ws.ask("shell_finished", command="rm", session="maker")["text"]
    ws.edit(shop.older, shop.files[shop.older] + "\n", session="other")
    assert broken(heard_at_steps(ws, heard, session="maker")) >= set(shop.users)
    assert not broken(heard_at_steps(ws, session="other")) & set(shop.users)


def test_an_unused_name_that_fails_the_build_is_an_error(ws):
    ws.install(*TYPESCRIPT_7[1:])
    ws.seed({"tsconfig.json": tsconfig(noUnusedParameters=True), "src/a.ts": "export {};\n"})
    ws.edit("src/a.ts", "export function f(unused: number) {}\n")
    assert broken(ws.query("diagnostics")) == {"src/a.ts"}


def test_more_files_than_stay_open_are_all_checked_on_a_cold_server(ws):
    ws.install("ty")
    files = {f"f{n}.py": "print(missing)\n" for n in range(MAX_OPEN + 20)}
    ws.seed(files)
    ws.run("check", *files)
    assert {each.path for each in ws.events("checked")} == files.keys()
    assert not [each for each in ws.events("decided") if each.verdict in ("clean", "server_failed")]


def test_a_formatter_after_an_edit_leaves_its_errors_the_agents_own(ws):
    ws.install("ty")
    ws.seed({"price.py": "def price(n): ...\n", "till.py": "from price import price\nprice(1)\n"})
    ws.turn()
    ws.edit("price.py", "def price(n,tax): ...\n")
    ws.write("price.py", "def price(\n    n,\n    tax,\n): ...\n")
    assert broken(heard_at_steps(ws)) == {"till.py"}
    assert broken(ws.turn(stopping=True)) == {"till.py"}


def test_an_edit_that_changes_nothing_leaves_nothing_owed(ws):
    ws.install("ty")
    ws.seed({"price.py": "n = 1\n", "till.py": "import price\n"})
    for _ in range(2):
        ws.edit("price.py", "n = 2\n")
        assert "Covered: " in ws.query("diagnostics")
    assert verdict(ws, "till.py") == "unharmed"


def test_a_declaration_that_no_import_names(ws):
    ws.install(*TYPESCRIPT.programs)
    files = {"src/env.d.ts": "declare const PORT: number;\n", "src/a.ts": "PORT.toFixed();\n"}
    ws.seed(files | {"tsconfig.json": tsconfig()})
    ws.turn()
    heard = ws.edit("src/env.d.ts", "declare const PORT: string;\n")
    assert broken(heard_at_steps(ws, heard)) == {"src/a.ts"}


def test_settings_and_imported_data_are_followed_but_a_version_number_is_not(ws):
    ws.install(*TYPESCRIPT.programs)
    source = 'import data from "./data.json";\nconst unused = 1;\nexport const n = data.size;\n'
    files = {"src/a.ts": source, "src/data.json": '{"size": 1}', "package.json": '{"version": "1"}'}
    ws.seed(files | {"tsconfig.json": tsconfig(resolveJsonModule=True)})
    ws.check("src/a.ts")

    ws.edit("package.json", '{"version": "2"}')
    assert "Covered" not in ws.query("diagnostics")
    ws.edit("src/data.json", '{"length": 1}')
    assert "'size' does not exist" in ws.query("diagnostics")
    ws.edit("tsconfig.json", tsconfig(resolveJsonModule=True, noUnusedLocals=True))
    assert "  Error (2:7)" in ws.query("diagnostics")


def test_events_do_not_grow_with_unharmed_files_or_old_findings(ws):
    def events_of_an_edit(files):
        for number in range(files):
            ws.write(f"old{number}.py", "import price\n\nolder: str = 1\n")
            ws.query("diagnostics", f"old{number}.py")
            ws.write(f"fine{number}.py", "import price\n")
        for text in (f"n = {files}\n", f"n = {files + 1}\n"):
            before = len(ws.entries())
            ws.edit("price.py", text)
            wait_until(
                lambda n=before: "rest" in [getattr(e.event, "stage", "") for e in ws.entries()[n:]]
            )
        return len(ws.entries()) - before

    ws.install("ty")
    assert events_of_an_edit(2) == events_of_an_edit(40)
