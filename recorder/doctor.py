"""`lsptape doctor`: has a server look for a planted error, by the route of an agent's edit."""

import asyncio
import os
import re
import time
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .client.places import Places
from .daemon.session import LiveSession
from .daemon.tapes import Tapes
from .lsp.client import ServerError
from .lsp.server import Server
from .lsp.spec import ServerSpec
from .servers.config import Config
from .servers.instance import Instance
from .servers.pool import Pool
from .workspace.disk import Disk

# Pushes come in waves, and the first may be empty.
LATER_WAVE_SECONDS = 3
# A syntax error in most languages.
_GIBBERISH = ') ] } = = ( "\n'


class Outcome(Struct):
    """`unproven`: it runs, but nothing is known to be an error in its language."""

    name: str
    verdict: Literal["ok", "unproven", "failed", "missing"]
    detail: str
    advice: str = ""


def examine(spec: ServerSpec, config: Config) -> Outcome:
    with TemporaryDirectory(prefix="lsptape-doctor-", ignore_cleanup_errors=True) as folder:
        places = Places(os.path.realpath(f"{folder}/project"), os.path.realpath(f"{folder}/home"))
        files, _ = planted_project(spec)
        for path, text in files.items():
            Path(places.root, path).parent.mkdir(parents=True, exist_ok=True)
            Path(places.root, path).write_text(text)
        # The TypeScript server prefers a project's own TypeScript, and may have no other.
        if (packages := Path(config.places.root, "node_modules")).is_dir():
            Path(places.root, packages.name).symlink_to(packages)
        return asyncio.run(_in_scratch(places, spec, config))


def planted_project(spec: ServerSpec) -> tuple[dict[str, str], bool]:
    """A server's sample, and whether it is certainly at fault if it finds nothing there."""
    if spec.covers(next(iter(spec.sample), "")):
        return spec.sample, True
    pattern = [*(f"*{each}" for each in spec.languages), *spec.names][0]
    return {pattern.replace("*", "planted"): _GIBBERISH}, False


async def _in_scratch(places: Places, spec: ServerSpec, config: Config) -> Outcome:
    tapes, disk = Tapes(places, lambda warning: None), Disk(places.root, places.home)
    pool = Pool(places, disk, tapes.server_tape)
    config = copy(config)
    config.servers = [replace(each, folder=None) for each in config.servers]
    session = LiveSession(tapes.server_tape("doctor"), config, disk, pool)
    try:
        return await _trial(session, pool.at("", replace(spec, folder=None), config))
    finally:
        await pool.stop()
        await tapes.close()


async def _trial(session: LiveSession, instance: Instance) -> Outcome:
    spec, began = instance.spec, time.monotonic()
    files, is_certain = planted_project(spec)
    path = next(iter(files))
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
    program = " ".join([server.launch.program, *number])
    if found:
        detail = f"{program} found the planted error in {time.monotonic() - began:.1f} s"
        skipped = instance.last_failure and f"Passed over {instance.last_failure}"
        return Outcome(spec.name, "ok", detail, skipped or "")
    detail = f"{program} started, but reported no error in {path}"
    if is_certain:
        return Outcome(spec.name, "failed", detail, mend)
    return Outcome(spec.name, "unproven", detail, "Try `lsptape check` on a file with an error.")


async def _finds_error(session: LiveSession, server: Server, path: str) -> bool:
    server.documents.hold(path, session.text(path), session.tape)
    result = await server.checker.check(path, session.tape)
    if not result.shows() and not server.capabilities.can_be_asked:
        pushes = server.documents.pushes
        await server.until(
            lambda: pushes[path].message["params"].get("diagnostics"), LATER_WAVE_SECONDS
        )
        result = await server.checker.check(path, session.tape)
    return result.shows()
