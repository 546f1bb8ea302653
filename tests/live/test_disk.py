"""Real servers see the disk as the compiler does, whatever git ignores and wherever links lead."""

import shutil
import subprocess
import sys

import pytest

from tests.live.test_project_shapes import listed, run, shell, start, user_of
from tests.live.test_sweeps import broken, heard_at_steps, tsconfig

PRICE, TAXED = "def price(n: int): ...\n", "def price(n: int, tax: int): ...\n"
DECLARED = "export declare function price(n: number): void;\n"
DECLARED_TAXED = DECLARED.replace("number", "number, tax: number")
pythons = pytest.mark.parametrize("server", ["ty", "pyright"])


def till(module):
    return f"from {module} import price\n\nprice(1)\n"


def make_environment(ws):
    """Returns its folder for packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ws.root / ".venv"], check=True)
    return next(ws.root.glob(".venv/lib/*/site-packages"))


def follows(ws, user, path, good, bad):
    """The verdict on `user` follows a file that nobody reports, as it changes, goes and comes."""
    assert ws.check(user) == f"{user}: clean"
    ws.write(path, bad)
    assert "Error (" in ws.check(user)
    ws.write(path, good)
    assert ws.check(user) == f"{user}: clean"
    (ws.root / path).unlink()
    assert "Error (" in ws.check(user)
    ws.write(path, good)
    assert ws.check(user) == f"{user}: clean"


@pytest.mark.parametrize("server", ["typescript", "typescript-7"])
def test_generated_built_installed_and_linked_types(ws, server):
    places = {
        "./generated/price": "src/generated/price.d.ts",
        "../dist/price": "dist/price.d.ts",
        "client": "node_modules/.client/deep/price.d.ts",
        "./linked/price": "../common/price.d.ts",
        "package": "../package/index.d.ts",
    }
    files = dict.fromkeys(places.values(), DECLARED) | {
        ".gitignore": "generated\ndist\nnode_modules\n",
        "tsconfig.json": tsconfig(),
        "node_modules/client/index.d.ts": 'export * from "../.client/deep/price";\n',
    }
    for number, module in enumerate(places):
        files[f"src/{number}.ts"] = user_of(module)
    links = "ln -s ../../common src/linked && ln -s ../../package node_modules/package"
    start(ws, server, files, links)
    for number, path in enumerate(places.values()):
        follows(ws, f"src/{number}.ts", path, DECLARED, DECLARED_TAXED)


def test_a_package_is_linked_to_another_version_as_pnpm_does(ws):
    store = "node_modules/.pnpm/price@{}/index.d.ts"
    link = "mkdir -p node_modules/@shop && ln -sfn ../.pnpm/price@{} node_modules/@shop/price"
    files = {store.format(1): DECLARED, store.format(2): DECLARED_TAXED}
    files |= {".gitignore": "node_modules\n", "tsconfig.json": tsconfig()}
    start(ws, "typescript", files | {"src/a.ts": user_of("@shop/price")}, link.format(1))
    assert ws.check("src/a.ts") == "src/a.ts: clean"
    shell(ws, link.format(2))
    assert "2554" in ws.check("src/a.ts")


@pythons
def test_generated_installed_and_linked_modules(ws, server):
    packages = make_environment(ws)
    places = {
        "price_pb2": "src/price_pb2.py",
        "linked.price": "../common/price.py",
        "installed.price": packages / "installed/price.py",
        "editable.price": "../sibling/editable/price.py",
        "scripts.price": "scripts/price.py",
    }
    files = dict.fromkeys(places.values(), PRICE) | {
        ".gitignore": "*_pb2.py\n.venv\n",
        "pyproject.toml": '[tool.pyright]\ninclude = ["src"]\n' * (server == "pyright"),
        packages / "editable.pth": f"{ws.folder}/sibling\n",
    }
    files |= {f"src/use{number}.py": till(module) for number, module in enumerate(places)}
    start(ws, server, files, "ln -s ../../common src/linked")
    for number, path in enumerate(places.values()):
        follows(ws, f"src/use{number}.py", path, PRICE, TAXED)


def test_generated_go(ws):
    ws.install("gopls", "go")
    good = "package gen\n\nfunc Price(n int) {}\n"
    main = 'package main\n\nimport "shop/gen"\n\nfunc main() { gen.Price(1) }\n'
    ws.seed({".gitignore": "gen\n", "go.mod": "module shop\n\ngo 1.18\n"})
    ws.seed({"gen/price.go": good, "main.go": main})
    follows(ws, "main.go", "gen/price.go", good, good.replace("n int", "n, tax int"))


def test_a_generated_header(ws):
    ws.install("clangd")
    main = '#include "build/price.h"\nint main(void) { return price(1); }\n'
    ws.seed({".gitignore": "build\n", "build/price.h": "int price(int);\n", "main.c": main})
    follows(ws, "main.c", "build/price.h", "int price(int);\n", "int price(int, int);\n")


def test_a_baseline_does_not_outlive_a_regeneration(ws):
    use = f"{till('gen.price')}import rate\n"
    start(ws, "ty", {".gitignore": "gen\n", "gen/price.py": PRICE, "rate.py": "", "use.py": use})
    ws.edit("rate.py", "RATE = 1\n")
    assert listed(ws) == set()
    ws.write("gen/price.py", TAXED)
    heard = ws.edit("rate.py", "RATE = 2\n")
    assert listed(ws) == set()  # The error in use.py is older than this edit.
    assert broken(heard_at_steps(ws, heard)) == set()
    assert "Error (3:" in ws.check("use.py")


def test_a_mirror_does_not_outlive_a_regeneration(ws):
    """A deletion's baseline comes from a mirror, which the first deletion here starts."""
    files = {f"use{n}.py": f"{till('gen.price')}import rate{n}\n" for n in (1, 2)}
    files |= {".gitignore": "gen\n", "gen/price.py": PRICE, "rate1.py": "", "rate2.py": ""}
    start(ws, "ty", files)
    run(ws, "rm rate1.py")
    assert listed(ws) == {"use1.py"}
    ws.write("gen/price.py", TAXED)
    heard = heard_at_steps(ws, run(ws, "rm rate2.py"))
    rows = heard.partition("## use2.py")[2].partition("## ")[0].splitlines()
    new = [row for row in rows if "Error" in row and "already there" not in row]
    assert len(new) == 1 and "rate2" in new[0], heard


@pythons
def test_an_edit_reaches_those_who_import_it_through_a_link(ws, server):
    files = {"pyproject.toml": "", "shared/price.py": PRICE, "use.py": till("linked.price")}
    start(ws, server, files, "ln -s shared linked")
    ws.check("shared/price.py")
    ws.edit("shared/price.py", TAXED)
    assert listed(ws) == {"use.py"}


def test_in_the_home_folder_a_new_run_gives_the_verdict(ws):
    shutil.rmtree(ws.root / ".git")
    ws.env["HOME"], ws.env["LSPTAPE_HOME"] = str(ws.root), ws.places.home
    ws.install("ty")
    ws.seed({"shop/price.py": PRICE, "use.py": till("shop.price")})
    follows(ws, "use.py", "shop/price.py", PRICE, TAXED)


def test_the_portable_watcher_serves_a_session(ws):
    ws.env["LSPTAPE_WATCHER"] = "portable"
    make_environment(ws)
    files = {".gitignore": "gen\n.venv\n", "gen/price.py": PRICE, "use.py": till("gen.price")}
    start(ws, "ty", files | {"price.py": PRICE, "till.py": till("price")})
    follows(ws, "use.py", "gen/price.py", PRICE, TAXED)
    heard = run(ws, "sed -i 's/n: int/n: int, tax: int/' price.py")
    assert broken(heard_at_steps(ws, heard)) == {"till.py"}


def test_files_with_odd_names_are_swept_and_git_is_told_from_the_agent(ws):
    names = ["no\xa0break.py", "new\nline.py", '"q\\ #%41?.py', ":(top)[*].py"]
    start(ws, "ty", {"price.py": PRICE} | dict.fromkeys(names, till("price")))
    ws.edit("price.py", TAXED)
    listing = ws.query("diagnostics")
    assert listing.count(".py:3:1") == len(names), listing
    assert "\nline.py" not in listing
    ws.edit("price.py", PRICE)
    for name in names:
        ws.write(name, "mine = 1\n")
    run(ws, "git checkout -q .")
    assert ws.events("command_ended")[-1].from_git == sorted(names)


def test_a_generator_that_the_agent_runs_breaks_a_file(ws):
    """No server has run yet, and the output is younger than the session."""
    files = {".gitignore": "gen\n", "use.py": till("gen.price"), "older.py": "a: str = 1\n"}
    start(ws, "ty", files | {"price.in": PRICE, "taxed.in": f"{TAXED}# Private.\n"})
    generate = "rm -rf gen && mkdir gen && cp {}.in gen/price.py"
    for _ in range(2):
        run(ws, generate.format("price"))
    assert not any(edit.concerns for edit in ws.events("edit"))

    run(ws, generate.format("taxed"))
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"use.py"}
    assert not any("Private." in repr(entry) for entry in ws.entries())
    run(ws, generate.format("price"))
    assert listed(ws) == set()
    ws.write("gen/price.py", TAXED)
    run(ws, "true")
    assert listed(ws) == set()  # That was somebody else.


def test_a_build_brings_an_edit_to_those_who_import_its_output(ws):
    files = {
        ".gitignore": "dist\nnode_modules\n",
        "core/package.json": '{"types": "dist/api.d.ts"}',
        "core/dist/api.d.ts": DECLARED,
        "app/tsconfig.json": tsconfig(),
        "app/src/till.ts": user_of("core"),
        "app/src/older.ts": "export const a: string = 1;\n",
    }
    start(ws, "typescript-7", files, "mkdir node_modules && ln -s ../core node_modules/core")
    ws.check("app/src/till.ts", session="other")
    run(ws, "sed -i 's/number/number, tax: number/' core/dist/api.d.ts")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"app/src/till.ts"}


def test_a_command_changes_imported_data_whose_old_text_git_lacks(ws):
    use = 'import data from "./data.json";\nexport const a: number = data.a;\n'
    start(ws, "typescript-7", {"tsconfig.json": tsconfig(), "src/use.ts": use})
    ws.stop()
    ws.write("src/data.json", '{"a": 1}')
    ws.check("src/use.ts", session="other")
    run(ws, "echo {} > src/data.json")
    assert listed(ws) == broken(ws.turn(stopping=True)) == {"src/use.ts"}
