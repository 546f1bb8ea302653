"""The whole of `verify -- SERVER`: the copy of the workspace, and each recorded run in turn."""

import asyncio
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ....replay.cassette.export import export
from ....replay.cassette.format import Cassette
from ....replay.cassette.masking import Machine
from ....replay.errors import LsptapeError, UsageError
from ....replay.model.events import Ended, Entry, Started, server_name
from ....replay.protocol import sync
from ....replay.protocol.runs import Run, read_runs
from ....replay.protocol.uris import is_inside
from ....replay.render.text import one_line
from ..scratch import WorkspaceCopy
from ..withheld import filled_in
from .client_replies import ClientReplies
from .conversation import Call
from .live import LiveServer
from .paths import Paths
from .player import Player, put
from .results import Result, Verification
from .script import Script
from .volatile import Volatile

TIMEOUT_SECONDS = 20


def verify_server(
    cassette: Cassette,
    command: Sequence[str],
    workspace: Path | None = None,
    *,
    server: str | None = None,
    ignore: Iterable[str] = (),
    timeout: float | None = None,
    update: Machine | None = None,
) -> Verification:
    """With `update`, the new traffic replaces the cassette's, masked for that machine."""
    volatile, timeout = Volatile(ignore), TIMEOUT_SECONDS if timeout is None else timeout

    def scripts_of(tape: Iterable[Entry]) -> list[Script]:
        return [script for script in map(Script, _chosen(read_runs(tape), server)) if script.hello]

    scripts = scripts_of(cassette)
    if not scripts:
        raise UsageError(f"{cassette.path} holds no client's session: it has no `initialize`")
    if update and not (len(scripts) == 1 and scripts[0].run.whole):
        raise UsageError("--update would lose the agent's side; leave out `-- SERVER` to update it")
    source = _workspace(workspace, cassette, scripts)
    if cassette.header.excerpts or cassette.header.private:
        scripts = scripts_of(filled_in(cassette, source))
    results: list[Result] = []
    for script in scripts:
        with TemporaryDirectory(prefix="lsptape-verify-", ignore_cleanup_errors=True) as folder:
            copy = _copy(Path(folder), source, script)
            paths = Paths(script.run.root, str(copy.root), str(source) if source else None)
            played, live = asyncio.run(_play(script, command, copy, paths, volatile, timeout))
            results += played
            if update:
                _record_anew(cassette, str(copy.root), live, played, update)
    hello = next(iter(live.conversation.calls.values()), None)
    return Verification(
        results, str(source) if source else None, _version(script.hello), _version(hello)
    )


def _chosen(runs: list[Run], server: str | None) -> list[Run]:
    names = sorted({server_name(run.server) for run in runs})
    chosen = [run for run in runs if server in (None, run.server, server_name(run.server))]
    if runs and (not chosen or (server is None and len(names) > 1)):
        raise UsageError(
            f"pick a server of the cassette with --server: {one_line(', '.join(names))}"
        )
    return chosen


def _workspace(named: Path | None, cassette: Cassette, scripts: list[Script]) -> Path | None:
    """The folder named, or the one beside the cassette, or the current one if it has the files."""
    if named and not named.is_dir():
        raise UsageError(f"the workspace {named} is not a folder")
    folder = named or cassette.path.with_name("workspace")
    if folder.is_dir():
        return folder.resolve()
    paths = (path for script in scripts for path in script.files if is_inside(path))
    return Path.cwd() if any(map(os.path.isfile, paths)) else None


def _copy(folder: Path, source: Path | None, script: Script) -> WorkspaceCopy:
    """A file that an editor opened and the project lacks was never saved, so it is not written."""
    copy = WorkspaceCopy(folder, source.name if source else "")
    if source:
        copy.copy(str(source), os.environ)
    copy.root.mkdir(parents=True, exist_ok=True)
    for path, text in script.files.items():
        if not (source and script.run.whole) or copy.has(path):
            put(copy, path, text)
    return copy


async def _play(
    script: Script,
    command: Sequence[str],
    copy: WorkspaceCopy,
    paths: Paths,
    volatile: Volatile,
    timeout: float,
) -> tuple[list[Result], LiveServer]:
    live = LiveServer(script.run.server, paths, ClientReplies(script.run))
    # The command may name files in the current folder. A server that is given no root takes that.
    if script.hello and sync.client_root(script.hello.message):
        await live.start(command, ".")
    else:
        await live.start(
            [os.path.abspath(w) if os.path.isfile(w) else w for w in command], paths.root
        )
    try:
        return await Player(script, live, copy, paths, volatile, timeout).play(), live
    finally:
        await live.stop()


def _record_anew(
    cassette: Cassette, root: str, live: LiveServer, results: list[Result], machine: Machine
) -> None:
    if lost := next((r for r in results if r.outcome == "different" and r.reason), None):
        raise LsptapeError(one_line(f"{cassette.path} is not updated: {lost.reason}"))
    first, last = live.entries[0], live.entries[-1]
    session = getattr(next(iter(cassette)).event, "session", "")
    tape = [
        Entry(0, first.at, Started(session, root, "proxy")),
        *live.entries,
        Entry(0, last.at, Ended()),
    ]
    export(
        [Entry(n, each.at, each.event) for n, each in enumerate(tape, 1)], cassette.path, machine
    )


def _version(hello: Call | None) -> str:
    return sync.server_version((hello and hello.answer) or {})
