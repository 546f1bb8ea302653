"""What an edit breaks in a Cargo workspace, on the real rust-analyzer."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest

from lsptape.recorder.store.log import Log
from tests.support.blocks import unfolded
from tests.support.workspace import wait_until

ADD = "pub fn add(_a: i32) {}\n"
ADD_TWO = "pub fn add(_a: i32, _b: i32) {}\n"
MOVED = "pub fn moved(older: String) {\n    drop(older);\n    drop(older);\n}\n"
UNUSED = "fn unused() {}\n"


def manifest(name, *dependencies):
    links = "".join(f'{each} = {{ path = "../{each}" }}\n' for each in dependencies)
    return f'[package]\nname = "{name}"\nedition = "2021"\n[dependencies]\n{links}'


def pair(library, user):
    """Two crates, of which the second calls the first."""
    return {
        f"{library}/Cargo.toml": manifest(library),
        f"{library}/src/lib.rs": ADD,
        f"{user}/Cargo.toml": manifest(user, library),
        f"{user}/src/lib.rs": f"pub fn run() {{\n    {library}::add(1);\n}}\n",
    }


SHOP = pair("sums", "app")
SUMS, APP = "sums/src/lib.rs", "app/src/lib.rs"


def seed(ws, files, members=("sums", "app"), needs_std=False):
    ws.install("rust-analyzer", "cargo", "rustc", "cc")
    if not needs_std:  # The server would take seconds to load it.
        (ws.home / "core").mkdir()
        ws.env["RUST_SRC_PATH"] = str(ws.home)
    root = {"Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = {list(members)}\n'}
    ws.seed(files | (root if members else {}) | {".gitignore": "target\nCargo.lock\n"})
    ws.git("add", ".")
    ws.git("commit", "-m", "start")


def warm(ws, path=SUMS, **who):
    """Waits until the first build has ended, however long that takes."""
    wait_until(lambda: "unknown" not in ws.check(path, **who), 120)


def errors(text):
    """Each error's file and row."""
    found, path = [], None
    for line in unfolded(text).splitlines():
        path = line[3:].split()[0] if line.startswith("## ") else path
        found += [(path, line)] if line.startswith("  Error") else []
    return found


def broken(text):
    return [path for path, _ in errors(text)]


def swept(ws, **who):
    """The session's errors and what was covered, once all that is owed has ended."""
    return ws.query("diagnostics", **who)


def sent(ws, method):
    """The messages of a method on every tape, the server's own included."""
    ws.entries()
    with closing(Log(Path(ws.places.log))) as log:
        events = [entry.event for tape in log.tapes() for entry in log.tape(tape.name)]
    return [event for event in events if event.kind == "sent" and event.method == method]


def begun(ws):
    """How many builds have begun."""
    progress = (e.message["params"] for e in ws.events("received") if e.method == "$/progress")
    return sum(
        "flycheck" in each["token"] and each["value"]["kind"] == "begin" for each in progress
    )


def configure(ws, options=None, **entry):
    launch = {"command": "rust-analyzer", "extensionToLanguage": {".rs": "rust"}}
    ws.configure("lsp.json", {"rust": launch | {"initializationOptions": options} | entry})


def kill_daemon(ws):
    ws.entries()
    os.kill(int(Path(ws.places.lock).read_text()), signal.SIGKILL)
    ws.stop()


def test_a_broken_file_in_another_crate(ws):
    seed(ws, SHOP | {APP: SHOP[APP] + MOVED})
    warm(ws)
    for _ in range(2):
        ws.edit(SUMS, ADD_TWO)
        ((path, row),) = errors(swept(ws))
        assert path == APP
        assert "argument" in row
        assert broken(ws.turn(stopping=True)) == [APP]
        ws.edit(SUMS, ADD)
        assert not broken(swept(ws))
        assert ws.turn() == ""


def test_a_broken_file_in_a_workspace_that_depends_on_this_one(ws):
    seed(ws, SHOP, members=())
    warm(ws)
    ws.edit(SUMS, ADD_TWO)
    assert broken(swept(ws)) == [APP]


def test_the_first_edit_on_a_cold_server(ws):
    seed(ws, SHOP)
    ws.edit(SUMS, ADD_TWO)
    assert APP in broken(wait_until(lambda: errors(text := ws.turn()) and text, 120))


def test_a_daemon_that_is_killed_right_after_an_edit(ws):
    seed(ws, SHOP)
    warm(ws)
    ws.edit(SUMS, ADD_TWO, autodiag=False)
    kill_daemon(ws)
    assert broken(swept(ws)) == [APP]


@pytest.mark.parametrize("start", ["cold", "warm", "killed"])
def test_an_older_error_is_not_the_edits(ws, start):
    seed(ws, SHOP | {APP: SHOP[APP] + MOVED})
    if start != "cold":
        warm(ws)
    ws.edit(SUMS, ADD + "pub fn harmless() {}\n", autodiag=False)
    if start == "killed":
        kill_daemon(ws)
    assert not broken(text := swept(ws))
    assert "Covered: 2 rust files" in text
    assert ws.turn(stopping=True) == ""


def test_a_build_of_old_texts_writes_nothing_into_the_workspace(ws):
    script = 'fn main() { std::fs::copy("src/lib.rs", "out/copy.txt").unwrap(); }\n'
    seed(ws, SHOP | {"sums/build.rs": script, "sums/out/.gitignore": "*\n"})
    ws.run("trust")
    ws.install("ld")
    ws.run("trust")
    ws.ask("announce", SUMS)
    ws.edit(SUMS, ADD_TWO)
    assert broken(swept(ws)) == [APP]
    assert broken(ws.turn(stopping=True)) == [APP]
    assert ws.read("sums/out/copy.txt") == ADD_TWO


def test_each_of_two_sessions_hears_only_what_it_broke(ws):
    seed(ws, SHOP | pair("tax", "till"), members=("sums", "app", "tax", "till"))
    warm(ws, session="one")
    for session, library, user in ("one", SUMS, APP), ("two", "tax/src/lib.rs", "till/src/lib.rs"):
        ws.edit(library, ADD_TWO, session=session)
        assert broken(swept(ws, session=session)) == [user]
    ws.edit(SUMS, ADD_TWO + "pub fn harmless() {}\n", session="one")
    assert broken(swept(ws, session="one")) == [APP]


def test_what_a_late_build_adds_to_the_servers_findings_may_be_anothers(ws):
    gate = ws.home / "gate"
    script = f'#!/bin/sh\nwhile [ -e {gate} ]; do /bin/sleep 0.1; done\nexec "$@"\n'
    (wrapper := ws.home / "wrapper").write_text(script)
    wrapper.chmod(0o755)
    ws.env["RUSTC_WORKSPACE_WRAPPER"] = str(wrapper)
    seed(ws, SHOP)
    warm(ws, SUMS)
    warm(ws, APP)

    gate.touch()
    ws.write(SUMS, ADD_TWO)
    ws.edit(APP, SHOP[APP] + "// Why.\n")
    wait_until(lambda: any(each.proof == "saved" for each in ws.events("checked")), 120)
    gate.unlink()
    [(_, row)] = errors(swept(ws))
    assert "E0061" in row
    assert ws.turn(stopping=True).count("Error (") == 0
    ws.keep("rust-late-build")


def test_an_error_that_another_brings_back_is_not_its_first_makers(ws):
    seed(ws, SHOP)
    warm(ws)
    ws.edit(SUMS, ADD_TWO)
    assert broken(swept(ws)) == [APP]
    ws.write(SUMS, ADD)
    ws.write(APP, SHOP[APP] + "\n")
    ws.ask("edited", SUMS, APP)
    assert not broken(swept(ws))
    ws.edit(SUMS, ADD_TWO, session="other")
    assert broken(swept(ws, session="other")) == [APP]
    assert broken(ws.check(APP)) == [APP]
    assert ws.turn(stopping=True) == ""


@pytest.mark.parametrize("beyond", [APP, "sums/tests/add.rs"])
def test_what_cargo_does_not_reach_is_not_covered(ws, beyond):
    seed(ws, SHOP | {beyond: MOVED})
    warm(ws)
    ws.edit(SUMS, ADD + MOVED)
    text = swept(ws)
    assert broken(text) == [SUMS]
    assert "until the library of sums builds" in text
    assert beyond in text

    ws.edit(SUMS, ADD)  # That brings the older error back to light.
    assert not broken(text := swept(ws))
    assert "until" not in text


def test_an_older_error_that_a_syntax_error_hid_is_not_new(ws):
    inner = "sums/src/inner.rs"
    text = "pub mod inner;\n" + ADD + MOVED
    seed(ws, SHOP | {SUMS: text, inner: MOVED})
    warm(ws)
    ws.edit(SUMS, text + 'pub fn own() -> u8 {\n    "one"\n')
    assert set(broken(listing := swept(ws))) == {SUMS}
    assert "inner.rs" in listing.partition("Not covered")[2]
    ws.edit(SUMS, text + 'pub fn own() -> u8 {\n    "one"\n}\n')
    assert inner not in swept(ws)
    ((path, row),) = errors(ws.turn(stopping=True))
    assert (path, "E0308" in row) == (SUMS, True)


def test_an_edit_that_anothers_syntax_error_blocks_is_judged_once_that_is_mended(ws):
    inner = "sums/src/inner.rs"
    seed(ws, SHOP | {SUMS: "pub mod inner;\n" + ADD, inner: ""})
    warm(ws)
    ws.edit(inner, "pub fn half( {\n", session="other")
    assert broken(swept(ws, session="other")) == [inner]
    ws.edit(SUMS, "pub mod inner;\n" + ADD_TWO)
    assert APP in swept(ws).partition("Not covered")[2]
    ws.edit(inner, "", session="other")
    swept(ws, session="other")
    assert broken(swept(ws)) == [APP]
    ws.keep("rust-blocked", "default")


def test_a_file_that_cargo_does_not_reach_is_not_clean(ws):
    seed(ws, SHOP | {SUMS: ADD + MOVED})
    warm(ws)
    assert "unknown: cargo does not check it until" in ws.check(APP)


def test_a_broken_dependency_outside_the_repository(ws):
    outside = ws.folder / "sums"
    ws.write(outside / "Cargo.toml", manifest("sums"))
    ws.write(outside / "src/lib.rs", ADD + MOVED)
    linked = manifest("app", "sums").replace("../sums", str(outside))
    seed(ws, {"app/Cargo.toml": linked, APP: SHOP[APP]}, members=())
    wait_until(lambda: "outside the workspace build" in ws.check(APP), 120)


def test_a_broken_test_keeps_cargo_from_no_other_crate(ws):
    seed(ws, SHOP | {"sums/tests/add.rs": MOVED})
    warm(ws)
    assert ws.check(APP) == f"{APP}: clean"


@pytest.mark.parametrize("tool", ["miri", "rust_analyzer"])
def test_a_broken_module_that_only_cargo_sees(ws, tool):
    inner = "app/src/inner.rs"
    seed(ws, SHOP | {APP: f"#[cfg(not({tool}))]\npub mod inner;\n", inner: SHOP[APP]})
    warm(ws)
    ws.edit(SUMS, ADD_TWO)
    assert broken(swept(ws)) == [inner]


def test_a_deleted_module(ws):
    module = "sums/src/adding.rs"
    seed(ws, SHOP | {SUMS: "mod adding;\npub use adding::add;\n", module: ADD})
    warm(ws, module)
    (ws.root / module).unlink()
    ws.ask("edited", module)
    assert set(broken(swept(ws))) == {SUMS}
    ws.edit(module, ADD)
    assert not broken(swept(ws))


def test_old_warnings_cost_a_sweep_no_request_and_are_never_news(ws):
    modules = {f"app/src/m{n}.rs": UNUSED for n in range(40)}
    declared = "".join(f"mod m{n};\n" for n in range(40))
    seed(ws, SHOP | modules | {APP: SHOP[APP] + declared})
    warm(ws)
    # While `app` is broken, the compiler leaves out its warnings.
    for text, expected in (ADD + "\n", []), (ADD_TWO, [APP]), (ADD, []):
        ws.edit(SUMS, text)
        assert broken(swept(ws)) == expected
    assert len(sent(ws, "workspace/willRenameFiles")) < len(modules)
    assert {event.path for event in ws.events("checked")} == {SUMS, APP}


def test_a_new_warning_in_another_file_is_news(ws):
    inner = "sums/src/inner.rs"
    calling = "mod inner;\npub fn add(_a: i32) {\n    inner::help();\n}\n"
    seed(ws, SHOP | {SUMS: calling, inner: "pub fn help() {}\n"})
    warm(ws)
    ws.edit(SUMS, calling.replace("inner::help();", ""))
    assert "`help` is never used" in swept(ws)


def test_a_text_that_a_build_read_before_it_was_reported_is_no_baseline(ws):
    gate = ws.folder / "gate"
    build = "cargo check --workspace --message-format=json"
    script = f"until [ -e {gate} ]; do /bin/sleep 0.01; done; exec {build}"
    configure(ws, {"check": {"overrideCommand": ["/bin/sh", "-c", script]}})
    seed(ws, SHOP)
    ws.ask("announce", SUMS)
    wait_until(lambda: begun(ws), 120)
    ws.write(SUMS, ADD.replace("i32", "bool"))  # Only cargo finds the error.
    gate.touch()
    wait_until(lambda: ws.events("checked"), 120)
    ws.ask("edited", SUMS)
    assert broken(swept(ws)) == [APP]


@pytest.mark.parametrize("place", ["options", "settings"])
def test_an_entry_with_its_own_options(ws, place):
    options = {"checkOnSave": True, "check": {"features": ["extra"], "workspace": False}}
    if place == "options":
        configure(ws, options)
    else:
        configure(ws, settings={"rust-analyzer": options})
    files = {"app/Cargo.toml": SHOP["app/Cargo.toml"] + "[features]\nextra = []\n"}
    seed(ws, SHOP | files | {APP: '#[cfg(feature = "extra")]\n' + SHOP[APP]})
    warm(ws)
    ws.edit(SUMS, ADD_TWO)
    assert broken(swept(ws)) == [APP]
    assert begun(ws) == len(sent(ws, "rust-analyzer/runFlycheck"))


def test_a_build_command_that_cannot_be_run_is_named(ws):
    configure(ws, {"check": {"overrideCommand": ["no-such-program"]}})
    seed(ws, SHOP)
    wait_until(lambda: "cannot build the project" in ws.check(SUMS), 120)
    ws.write(SUMS, ADD_TWO)
    assert "cannot build the project" in ws.check(SUMS)


def test_a_manifest_that_is_broken_and_mended(ws):
    seed(ws, SHOP | {"app/Cargo.toml": "[package\n"})
    wait_until(lambda: "cannot build the project" in ws.check(SUMS), 120)
    ws.write("app/Cargo.toml", SHOP["app/Cargo.toml"])
    assert ws.check(SUMS) == f"{SUMS}: clean"


def test_edits_that_cancel_builds_and_reload_the_project(ws):
    seed(ws, SHOP)
    warm(ws)
    for n in range(6):
        ws.edit(f"app/examples/e{n}.rs", "fn main() {}\n", autodiag=False)
        ws.edit(APP, SHOP[APP] + MOVED * (1 - n % 2), autodiag=False)
        ws.edit(APP, SHOP[APP] + MOVED * (n % 2), autodiag=False)
        assert len(errors(ws.check(APP))) == n % 2


def test_code_that_cargo_accepts_has_no_error(ws):
    seed(ws, SHOP | {SUMS: ADD + "pub fn text(s: &String) -> &str {\n    s\n}\n"}, needs_std=True)
    warm(ws)
    assert ws.check(SUMS) == f"{SUMS}: clean"
