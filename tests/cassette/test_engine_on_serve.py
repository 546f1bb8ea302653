"""Our own engine, with `serve` standing in for each real server, says what it said then."""

import os
import shlex

import pytest

from lsptape.recorder.client.places import Places
from lsptape.recorder.languages import BUILT_IN, FALLBACKS, launch_for
from lsptape.recorder.languages.vue import PLUGIN
from lsptape.recorder.verify.drift import verify
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.model.events import Configured, Seen, ServerStarted
from lsptape.replay.model.file_names import extension
from tests.cassette.shelf import REAL
from tests.support.programs import LSPTAPE


def stand_in(ws, cassette, server, command):
    """Under the real program's name, so that the catalogue's quirks apply."""
    name = os.path.basename(command[0])
    serve = shlex.join([LSPTAPE, "serve", str(cassette.path), "--repeat", "--server", server])
    for program in filter(None, (name, launch_for(tuple(command)).needs)):
        (ws.bin / program).write_text(f"#!/bin/sh\nexec {serve}\n")
        (ws.bin / program).chmod(0o755)
    ws.env[f"LSPTAPE_{server.upper()}_CMD"] = "buf lsp serve" if server == "buf" else name
    (ws.bin / "node_modules" / PLUGIN).mkdir(parents=True, exist_ok=True)  # Vue's is looked for.
    linters = next(each.event.linters for each in cassette if isinstance(each.event, Configured))
    if server not in [*linters, *(spec.name for spec in (*BUILT_IN, *FALLBACKS))]:
        seen = (entry.event for entry in cassette if isinstance(entry.event, Seen))
        languages = {extension(each.path): server for each in seen if server in each.servers}
        ws.configure("lsp.json", {server: {"command": name, "extensionToLanguage": languages}})


def unexplained(drift):
    """The changed lines, but for those about a file that the engine says it could not check.

    A cassette holds no answer about a file that a sweep only counted, so `serve` refuses it.
    """
    notes = [line for line in drift if line.startswith("+") and "Not checked, though" in line]
    # Nor does it hold what was asked about other files to load their projects for a move.
    notes += [line for line in drift if "(Left unchanged: " in line and "no recording" in line]
    is_noted = False
    for line in drift[2:]:
        if "| ## " in line or line[1:].startswith("$"):
            is_noted = any(f" {line.partition('| ## ')[2]} (" in note for note in notes)
        is_lost = line.startswith("-") and (is_noted or line.endswith("(silent)"))
        if line.startswith(("+", "-")) and line not in notes and not is_lost:
            yield line


# These ask about files that their sessions never named, which no cassette holds.
PARTIAL = (
    *("refactor-", "tool-symbol", "hidden-error-", "importer-stricter"),
    *("owner-rewritten-line", "rust-blocked", "rust-late-build"),
)
LEFT_OUT = (
    # These prompt their servers for pushes with messages that are on no session's tape.
    *("importer-cpp", "importer-php", "language-java", "language-php", "language-markdown"),
    *("language-c", "language-cpp", "php-compiler"),
    # The program that a user can name is a command line behind our own server, and no server.
    *("linter-biome", "linter-eslint"),
)
# The real compiler outlasted a turn's wait. `serve` is quick, so a silent turn changes its place.
MOVED_TURNS = {"language-kotlin": {"-$ turn", "+$ turn", "+  (silent)"}}


@pytest.mark.parametrize(
    "name", [n for n in REAL if not n.startswith(PARTIAL) and n not in LEFT_OUT]
)
def test_the_engine_gives_the_recorded_outputs(ws, name):
    cassette = Cassette(REAL[name])
    for event in (entry.event for entry in cassette):
        if isinstance(event, ServerStarted):
            stand_in(ws, cassette, event.server.partition("@")[0], event.command)

    workspace = Places(str(cassette.path.with_name("workspace")), ws.places.home)
    rerun = verify(cassette, workspace, ws.env, Machine(str(ws.home)))
    assert set(unexplained(rerun.drift)) <= MOVED_TURNS.get(name, set()), "\n".join(rerun.drift)
    assert rerun.header.servers == cassette.header.servers
