"""Worktrees, submodules, and a folder of several repositories, on real servers."""

import shutil

import pytest

from lsptape.recorder.client.control import stop_daemon
from lsptape.recorder.client.places import Places
from tests.hosts.events import Hooks
from tests.live.test_disk import PRICE, TAXED, follows, till
from tests.live.test_project_shapes import (
    ADD_TAX,
    GIT,
    TYPESCRIPT,
    listed,
    run,
    shell,
    start,
    user_of,
)
from tests.live.test_sweeps import broken
from tests.support.workspace import wait_until

SHOPS = {
    "ty": ("price.py", TAXED, "use.py", {"price.py": PRICE, "use.py": till("price")}),
    "typescript-7": (
        "src/price.ts",
        "export function price(n: number, tax: number) {}\n",
        "src/use.ts",
        TYPESCRIPT | {"src/use.ts": user_of("./price")},
    ),
}
COMMIT = f"git init -q && git add -A && {GIT} commit -qm first"


@pytest.mark.parametrize("server", SHOPS)
def test_a_worktree_inside_is_judged_against_itself(ws, server):
    price, taxed, use, files = SHOPS[server]
    start(ws, server, files)
    ws.git("worktree", "add", tree := ".trees/w")
    assert ws.check(use, f"{tree}/{use}").count(": clean") == 2
    ws.ask("announce", f"{tree}/{price}")
    ws.edit(f"{tree}/{price}", taxed)
    assert listed(ws) == {f"{tree}/{use}"}
    assert ws.check(use) == f"{use}: clean"

    references = ws.query("findReferences", use, 2 if server != "ty" else 3, 1)
    assert use in references and tree not in references
    ws.edit(f"{tree}/{price}", files[price])
    assert listed(ws) == set()
    ws.edit(price, taxed)
    assert listed(ws) == {use}


def test_a_worktree_beside_is_judged_against_itself(ws):
    price, taxed, use, files = SHOPS["ty"]
    start(ws, "ty", files)
    ws.git("worktree", "add", "../beside")
    ws.write(f"../beside/{price}", taxed)
    try:
        assert "Error (3:" in ws.run("check", f"../beside/{use}").stdout
        assert ws.run("check", use).stdout == f"{use}: clean\n"
        assert "clean" in ws.run("check", ws.root / use, cwd=ws.folder / "beside").stdout
    finally:
        stop_daemon(ws.places.judging(f"{ws.folder}/beside/{use}"))


@pytest.mark.parametrize("tree", ["../beside", ".trees/w"])
def test_a_command_that_names_a_worktree_is_followed_there(ws, tree):
    start(ws, "ty", SHOPS["ty"][3])
    ws.git("worktree", "add", tree)
    claude, call = Hooks(ws, "claude"), {"command": f"cd '{tree}' && {ADD_TAX}"}
    try:
        claude("PreToolUse", "Bash", call)
        shell(ws, call["command"])
        heard = [claude("PostToolUse", "Bash", call)]
        wait_until(lambda: broken("".join(heard)) or heard.append(claude("PostToolBatch")))
        assert broken("\n".join(heard)) == {"use.py"}
    finally:
        stop_daemon(Places(str((ws.root / tree).resolve()), ws.places.home))


def test_a_linked_file_and_a_huge_one_are_named_as_not_covered(ws):
    start(ws, "ty", SHOPS["ty"][3], "ln -s use.py alias.py")
    ws.edit("huge.py", "#\n" * 6_000_000)
    ws.edit("price.py", TAXED)
    told = ws.query("diagnostics")
    assert "\nNot covered: alias.py: it is a link" in told
    assert "Not covered: huge.py: " in told and "no language server" not in told


def test_a_folder_of_repositories_has_the_rules_and_the_root_of_each(ws):
    shutil.rmtree(ws.root / ".git")
    ws.install("ty")
    for name, rule in ("one", "out"), ("two", "gen"):
        users = dict.fromkeys((f"{name}/out/use.py", f"{name}/gen/use.py"), till("price"))
        ws.seed({f"{name}/.gitignore": rule, f"{name}/price.py": PRICE} | users)
        shell(ws, f"cd {name} && {COMMIT}")
    ws.turn()
    follows(ws, "one/gen/use.py", "one/price.py", PRICE, TAXED)
    run(ws, "sed -i 's/n: int/n: int, tax: int/' */price.py")
    assert listed(ws) == {"one/gen/use.py", "two/out/use.py"}


def test_a_submodule_and_an_ignored_clone(ws):
    for name in "../library", "clone":
        ws.seed({f"{name}/.gitignore": "gen", f"{name}/price.py": PRICE, f"{name}/setup.py": ""})
        shell(ws, f"cd {name} && {COMMIT}")
    (ws.root / "../library/setup.py").unlink()
    shell(ws, f"cd ../library && {GIT} commit -qam second")
    files = {".gitignore": "clone\n", "use.py": till("lib.price"), "clone/use.py": till("price")}
    start(ws, "ty", files, "git -c protocol.file.allow=always submodule add ../library lib")
    ws.write("lib/gen/use.py", till("lib.price"))
    for price in "lib/price.py", "clone/price.py":
        ws.ask("announce", price)
        ws.edit(price, TAXED)
    assert listed(ws) == {"use.py", "clone/use.py"}
