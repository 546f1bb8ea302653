"""The whole of `verify -- SERVER`: the copy of the workspace, and each recorded run in turn."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ....replay.cassette.export import export
from ....replay.cassette.format import Cassette
from ....replay.cassette.masking import Machine
from ....replay.errors import LsptapeError, UsageError
from ....replay.model.events import Entry
from ....replay.protocol import sync
from ....replay.protocol.runs import chosen_servers, read_runs
from ....replay.protocol.uris import is_inside
from ....replay.render.text import one_line
from ..filling_in import filled_in
from .client_replies import ClientReplies
from .conversation import ClientMessage
from .files import Files
from .live import LiveServer
from .pace import Pace
from .paths import Paths
from .player import ClientPlayer
from .results import Result, Verification
from .script import Script
from .volatile import Volatile


def verify_server(
    cassette: Cassette,
    command: Sequence[str],
    workspace: Path | None = None,
    *,
    server: str | None = None,
    ignore: Iterable[str] = (),
    timeout: float | None = None,
    maps: Mapping[str, str] | None = None,
    update: Machine | None = None,
) -> Verification:
    """Plays a cassette's client against the server that `command` starts, and compares.

    With `update`, the new traffic replaces the cassette's, masked for that machine.
    """
    volatile, scripts = Volatile(ignore), _scripts(cassette, server)
    if not scripts:
        raise UsageError(f"{cassette.path} holds no client's session: it has no `initialize`")
    if update and not (len(scripts) == 1 and scripts[0].run.whole):
        raise UsageError("--update would lose the agent's side; leave out `-- SERVER` to update it")
    project = _workspace(workspace, cassette, scripts)
    if cassette.header.excerpts or cassette.header.private:
        scripts = _scripts(filled_in(cassette, project), server)
    original = str(project) if project else None
    results: list[Result] = []
    for script in scripts:
        with TemporaryDirectory(prefix="lsptape-verify-", ignore_cleanup_errors=True) as folder:
            files = Files(script, project, Path(folder))
            paths = Paths(script, files.root, original, maps or {})
            playing = _play(script, command, files, paths, volatile, timeout, bool(update))
            played, live = asyncio.run(playing)
            results += played
            if update:
                _record_anew(cassette, live, played, update)
    initialize = next(iter(live.conversation.calls.values()), None)
    return Verification(results, original, _version(script.initialize), _version(initialize))


def _scripts(tape: Iterable[Entry], server: str | None) -> list[Script]:
    runs = read_runs(tape)
    chosen = chosen_servers({run.server for run in runs}, server)
    scripts = (Script(run) for run in runs if run.server in chosen)
    return [script for script in scripts if script.initialize]


def _workspace(named: Path | None, cassette: Cassette, scripts: list[Script]) -> Path | None:
    """The folder named, or the one beside the cassette, or the current one if it has the files."""
    if named and not named.is_dir():
        raise UsageError(f"the workspace {named} is not a folder")
    folder = named or cassette.path.with_name("workspace")
    if folder.is_dir():
        return folder.resolve()
    paths = (path for script in scripts for path in script.files if is_inside(path))
    return Path.cwd() if any(map(os.path.isfile, paths)) else None


async def _play(
    script: Script,
    command: Sequence[str],
    files: Files,
    paths: Paths,
    volatile: Volatile,
    timeout: float | None,
    is_kept: bool,
) -> tuple[list[Result], LiveServer]:
    live = LiveServer(script.run.server, paths, ClientReplies(script.run), is_kept)
    # The command may name files in the current folder. A server that is given no root takes that.
    if script.initialize and sync.client_root(script.initialize.message):
        await live.start(command, ".")
    else:
        absolute = [os.path.abspath(word) if os.path.isfile(word) else word for word in command]
        await live.start(absolute, files.root)
    try:
        pace = Pace(live, script.calls[0].at, timeout)
        return await ClientPlayer(script, files, live, volatile, pace).play(), live
    finally:
        await live.stop()


def _record_anew(
    cassette: Cassette, live: LiveServer, results: list[Result], machine: Machine
) -> None:
    if lost := next((r for r in results if r.outcome == "different" and r.reason), None):
        raise LsptapeError(one_line(f"{cassette.path} is not updated: {lost.reason}"))
    export(live.entries, cassette.path, machine)


def _version(initialize: ClientMessage | None) -> str:
    return sync.server_version((initialize and initialize.answer) or {})
