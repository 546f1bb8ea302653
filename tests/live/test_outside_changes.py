"""What an agent is owed when it changes code that is not the workspace's own."""

import pytest

from tests.live.test_project_shapes import PYTHON, TYPESCRIPT, listed, run, start, user_of
from tests.live.test_sweeps import broken, heard_at_steps

SITE = ".venv/lib/python3.11/site-packages"
ENVIRONMENT = {".gitignore": ".venv\n", ".venv/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.0\n"}
OLDER_PY, OLDER_TS = "older: str = 1\n", "export const older: string = 1;\n"
PRICE_TYPES = "export function price(n: number): number;\n"


def test_an_uninstall_holds_a_stop_and_tells_of_no_older_error(ws):
    files = {f"{SITE}/price.py": PYTHON["price.py"], f"{SITE}/unused/__init__.py": ""}
    start(ws, "ty", ENVIRONMENT | files | {"use.py": PYTHON["use.py"], "older.py": OLDER_PY})

    run(ws, f"rm -r {SITE}/unused && touch {SITE}/added.py")
    assert ws.events("edit") == []
    run(ws, f"rm {SITE}/price.py")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"use.py"}
    run(ws, f"echo 'def price(n): ...' > {SITE}/price.py")
    assert ws.turn(stopping=True) == "" and ws.check("use.py") == "use.py: clean"


def test_what_an_upgrade_may_have_broken_is_told_and_holds_no_stop(ws):
    package = {"package.json": '{"version": "1"}', "index.d.ts": PRICE_TYPES}
    files = {f"node_modules/@shop/price/{name}": text for name, text in package.items()}
    files |= {"src/use.ts": user_of("@shop/price"), "src/older.ts": OLDER_TS}
    files |= {"tsconfig.json": TYPESCRIPT["tsconfig.json"], ".gitignore": "node_modules\n"}
    start(ws, "typescript-7", files)
    install = "cd node_modules/@shop && cp -r price .new && {} && rm -r price && mv .new price"

    run(ws, install.format("true"))
    assert ws.events("edit") == []
    heard = run(ws, install.format("sed -i 's/1/2/; s/n: number/n: string/' .new/*"))
    assert broken(heard_at_steps(ws, heard)) == {"src/use.ts"}
    assert ws.turn(stopping=True) == ""


def test_removed_global_types_reach_files_that_import_nothing(ws):
    types = {"node_modules/@types/env/index.d.ts": "declare const PORT: number;\n"}
    config = TYPESCRIPT["tsconfig.json"].replace('"types": []', '"types": ["env"]')
    start(ws, "typescript-7", types | {"tsconfig.json": config, "src/a.ts": "PORT.toFixed();\n"})
    run(ws, "rm -r node_modules/@types/env")
    assert "src/a.ts" in listed(ws)


def test_an_uninstall_that_no_agent_ran_starts_no_sweep(ws):
    start(ws, "ty", ENVIRONMENT | {f"{SITE}/price.py": "", "use.py": "import price\n"})
    run(ws, "true")
    (ws.root / SITE / "price.py").unlink()
    run(ws, "true")
    assert len(ws.events("command_ended")) == 2 and ws.events("edit") == []


@pytest.mark.parametrize("tool", ["edit", "command"])
def test_an_edit_behind_a_link_that_leads_outside(ws, tool):
    user = PYTHON["use.py"].replace("from price", "from common.price") + "import common.rates\n"
    outside = {"../common/price.py": PYTHON["price.py"], "../common/rates.py": ""}
    for path, text in outside.items():
        ws.write(path, text)
    start(ws, "ty", {"use.py": user + OLDER_PY, "older.py": OLDER_PY}, "ln -s ../common common")

    if tool == "edit":
        ws.ask("announce", "common/price.py")
        heard = ws.edit("common/price.py", "def price(n: int, secret_tax: int): ...\n")
    else:
        heard = run(ws, "sed -i 's/n: int/n: int, secret_tax: int/' ../common/price.py")
    assert broken(heard_at_steps(ws, heard)) == {"use.py"}
    assert (held := ws.turn(stopping=True)).count("Error (") == 1 and "Error (3:" in held
    assert "secret_tax: int" in ws.read("common/price.py")
    assert not any("secret_tax" in (each.text or "") for each in ws.events("seen"))


def test_an_edit_of_a_linked_package(ws):
    ws.write("../price/index.d.ts", PRICE_TYPES)
    files = {"tsconfig.json": TYPESCRIPT["tsconfig.json"], "src/use.ts": user_of("price")}
    link = "mkdir node_modules && ln -s ../../price node_modules/price"
    start(ws, "typescript-7", files | {".gitignore": "node_modules\n"}, link)

    run(ws, "sed -i 's/n: number/n: string/' ../price/index.d.ts")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"src/use.ts"}


@pytest.mark.parametrize("command", ["ln -sfn v2 common", "rm common"])
def test_a_link_that_is_pointed_elsewhere_or_removed(ws, command):
    user = PYTHON["use.py"].replace("from price", "from common.price") + OLDER_PY
    files = {"v1/price.py": PYTHON["price.py"], "v2/price.py": "", "use.py": user}
    start(ws, "ty", files, "ln -s v1 common")
    run(ws, command)
    assert listed(ws) == {"use.py"}
    assert (held := ws.turn(stopping=True)).count("Error (") == 1 and "Error (1:" in held
