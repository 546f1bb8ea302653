"""Our own engine, with `serve` standing in for each real server, says what it said then."""

import os
import shlex

import pytest

from recorder.client.places import Places
from recorder.rerun.verify import verify
from replay.model.events import ServerStarted
from replay.tape.cassette import Cassette
from replay.tape.masking import Machine
from tests.cassette.shelf import REAL
from tests.support.programs import LSPTAPE


@pytest.mark.parametrize("name", REAL)
def test_the_engine_gives_the_recorded_outputs(ws, name):
    cassette = Cassette(REAL[name])
    for event in (entry.event for entry in cassette):
        if isinstance(event, ServerStarted):
            # Under the real program's name, so that the catalogue's quirks apply.
            program = ws.bin / os.path.basename(event.command[0])
            serve = [LSPTAPE, "serve", str(cassette.path), "--repeat"]
            server = event.server.partition("@")[0]
            program.write_text(f"#!/bin/sh\nexec {shlex.join(serve)} --server {server}\n")
            program.chmod(0o755)

    workspace = Places(str(cassette.path.with_name("workspace")), ws.places.home)
    rerun = verify(cassette, workspace, ws.env, Machine(str(ws.home)))
    assert not rerun.drift, "\n".join(rerun.drift)
    assert rerun.header.servers == cassette.header.servers
