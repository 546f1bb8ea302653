"""`lsptape doctor`: has each server look for a planted error, and checks the hooks and the log."""

import asyncio
import os
import re
import time
from contextlib import closing, suppress
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..replay.errors import LsptapeError
from ..replay.model.events import Received, Stderr
from ..replay.model.index import backwards
from .client.connection import Connection, DaemonError
from .client.log import open_log
from .client.places import Places
from .daemon.history import History
from .daemon.session import LiveSession
from .daemon.tapes import Tapes
from .hosts.inspection import installed_hooks
from .hosts.setups import SETUPS
from .lsp.causes import cause_in, masked
from .lsp.client import ServerError
from .lsp.server import Server
from .lsp.spec import ServerSpec
from .servers.config import Config
from .servers.instance import Instance
from .servers.pool import Pool
from .store import files
from .store.log import Log, StoredTape
from .workspace.disk import Disk

# Pushes come in waves, and the first may be empty.
LATER_WAVE_SECONDS = 3
# A syntax error in most languages.
_GIBBERISH = ') ] } = = ( "\n'


class Outcome(Struct):
    """`unproven`: no fault was found, but nor was it seen to work."""

    name: str
    verdict: Literal["ok", "unproven", "outdated", "failed", "missing"]
    detail: str
    advice: str = ""
    # For a server, how many of the workspace's files it is for.
    files: int = 0


def examine(spec: ServerSpec, config: Config) -> Outcome:
    with TemporaryDirectory(prefix="lsptape-doctor-", ignore_cleanup_errors=True) as folder:
        places = Places(os.path.realpath(f"{folder}/project"), os.path.realpath(f"{folder}/home"))
        for path, text in planted_project(spec)[0].items():
            Path(places.root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(places.root, path).write_text(text)
        # The TypeScript server prefers a project's own TypeScript, and may have no other.
        if (packages := Path(config.places.root, "node_modules")).is_dir():
            Path(places.root, packages.name).symlink_to(packages)
        outcome = asyncio.run(_in_scratch(places, spec, config))
        if outcome.verdict != "ok":
            cause = cause_in(masked(_complaints(places), config.env, spec, config.masks))
            outcome.detail += "" if cause in outcome.detail else f". It said: {cause}"
        return outcome


def examine_hooks(places: Places) -> list[Outcome]:
    """An outcome for each settings file that has lsptape's hooks, or else one that none has."""
    outcomes = []
    for host in SETUPS:
        for hooks in installed_hooks(host, "."):
            renew = f"Mend that, or run `{hooks.init}` again."
            if hooks.fault:
                outcome = Outcome(host, "failed", hooks.fault, renew)
            elif hooks.is_outdated:
                detail = f"the hooks in {hooks.path} are from another version"
                outcome = Outcome(host, "outdated", detail, f"Run `{hooks.init}` again.")
            elif at := _last_step(places, host):
                when = time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
                outcome = Outcome(host, "ok", f"hooks in {hooks.path}; last step at {when}")
            else:
                detail = f"hooks in {hooks.path}, but none has reported a step in this workspace"
                outcome = Outcome(host, "unproven", detail, hooks.left_to_do)
            outcomes.append(outcome)
    advice = "Run `lsptape init HOST` in the folder where you start your agent."
    return outcomes or [Outcome("hooks", "missing", "no agent here has lsptape's hooks", advice)]


def examine_log(places: Places) -> Outcome:
    path = Path(places.log)
    try:
        with closing(Connection(places)) as connection:
            status = connection.ask_if_running("status")
        if trouble := status and status["data"]["log_trouble"]:
            return Outcome("log", "failed", trouble)
        files.make_private_folder(path.parent)
        if not files.is_writable(path if path.exists() else path.parent):
            return Outcome("log", "failed", f"{path} cannot be written: no permission")
        if files.has_no_room(path.parent):
            return Outcome("log", "failed", f"{path} cannot be written: the disk is full")
        if not path.exists():
            return Outcome("log", "ok", f"{path} can be written; nothing is recorded yet")
        with closing(open_log(places)) as log, log.connect() as database:
            if (damage := database.exec_driver_sql("PRAGMA quick_check").scalar()) != "ok":
                return Outcome("log", "failed", f"{path} is damaged: {damage}")
            sessions = sum(info.role != "server" for info in log.tapes())
    except (DaemonError, LsptapeError) as error:
        return Outcome("log", "failed", str(error))
    except OSError as error:
        return Outcome("log", "failed", f"{path} cannot be written: {error.strerror}")
    return Outcome("log", "ok", f"{path} is sound; sessions: {sessions}")


def planted_project(spec: ServerSpec) -> tuple[dict[str, str], bool]:
    """A server's sample, and whether it is certainly at fault if it finds nothing there."""
    if spec.covers(next(iter(spec.sample), "")):
        return spec.sample, True
    pattern = [*(f"*{each}" for each in spec.languages), *spec.names][0]
    return {pattern.replace("*", "planted"): _GIBBERISH}, False


def _last_step(places: Places, host: str) -> float | None:
    with suppress(LsptapeError), closing(open_log(places)) as log:
        tapes = (StoredTape(log, info) for info in log.tapes() if info.host == host)
        return next((entry.at for tape in tapes for entry in backwards(tape, "turn")), None)
    return None


def _complaints(places: Places) -> str:
    """A server's stderr, and the errors that it would have had an editor show."""
    stderr, errors = "", []
    with suppress(LsptapeError), closing(Log(Path(places.log))) as log:
        for entry in (entry for info in log.tapes() for entry in StoredTape(log, info)):
            match entry.event:
                case Stderr(text=text):
                    stderr += text
                case Received(message={"params": {"type": 1, "message": str(text)}}):
                    errors.append(text)
    return "\n".join([stderr, *errors])


async def _in_scratch(places: Places, spec: ServerSpec, config: Config) -> Outcome:
    tapes, disk = Tapes(places, lambda warning: None), Disk(places.root, places.home)
    pool = Pool(places, disk, tapes.server_tape)
    config = copy(config)
    config.servers = [replace(each, folder=None) for each in config.servers]
    session = LiveSession(tapes.server_tape("doctor"), config, disk, pool, History())
    try:
        return await _trial(session, pool.at("", replace(spec, folder=None), config))
    finally:
        await pool.stop()
        await tapes.close()
        await disk.close()


async def _trial(session: LiveSession, instance: Instance) -> Outcome:
    spec, began = instance.spec, time.monotonic()
    planted, is_certain = planted_project(spec)
    path = next(iter(planted))
    mend = f"Reinstall it: {spec.install}" if spec.install else "Check its entry in lsp.json."
    try:
        session.track(path)
        server = await instance.ready(session)
        async with asyncio.timeout(spec.startup_seconds):
            found = await _finds_error(session, server, path)
    except ServerError as error:
        return Outcome(spec.name, "failed", str(error), mend)
    except TimeoutError:
        found = False

    number = re.findall(r" (\d+\.\d[\d.]*)", server.version)[:1]
    program = " ".join([spec.name if spec.linter else server.launch.program, *number])
    if found:
        detail = f"{program} found the planted error in {time.monotonic() - began:.1f} s"
        skipped = instance.last_failure and f"Passed over {instance.last_failure}"
        return Outcome(spec.name, "ok", detail, skipped or "")
    detail = f"{program} started, but reported no error in {path}"
    if is_certain:
        return Outcome(spec.name, "failed", detail, mend)
    return Outcome(spec.name, "unproven", detail, "Try `lsptape check` on a file with an error.")


async def _finds_error(session: LiveSession, server: Server, path: str) -> bool:
    server.documents.hold(path, session.disk.text(path) or "", session.tape)
    result = await server.checker.check(path, session.tape)
    if not result.shows() and not server.capabilities.can_be_asked:
        pushes = server.documents.pushes
        await server.until(
            lambda: pushes[path].message["params"].get("diagnostics"), LATER_WAVE_SECONDS
        )
        result = await server.checker.check(path, session.tape)
    return result.shows()
