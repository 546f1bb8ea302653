"""Running a build tool, without letting its wrapper download it."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...lsp.spec import Site
from ...workspace.sources import read_if_possible
from .source_sets import BuildFault

TOOL_SECONDS = 180
# A JVM takes the encoding of file names from the locale.
UTF8_NAMES = {"LC_ALL": "C.UTF-8"}


def find(site: Site, program: str, wrapper: str, store: Path) -> str:
    """The version that the project's `wrapper` has put in its `store`, or else that on PATH."""
    settings = read_if_possible(site.project, wrapper) or ""
    if wanted := re.search(r"^distributionUrl.*/([\w.-]+?)(?:-bin|-all)?\.zip", settings, re.M):
        folders = (f"{wanted[1]}{each}" for each in ("", "-bin", "-all"))
        patterns = (f"{f}/{inner}/bin/{program}" for f in folders for inner in ("*", "*/*"))
        if unpacked := next((path for each in patterns for path in store.glob(each)), None):
            return str(unpacked)
    if found := on_search_path(program, site.env):
        return found
    raise BuildFault(f"{program} is not on PATH, and no wrapper has fetched it")


async def output_of(command: list[str], folder: str, site: Site) -> str:
    """All that a command prints. Nothing that it started outlives it."""
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env={**site.env, **UTF8_NAMES},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        printed, _ = await asyncio.wait_for(process.communicate(), TOOL_SECONDS)
    except TimeoutError:
        raise BuildFault(f"{Path(command[0]).name} did not end in {TOOL_SECONDS} s") from None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    return printed.decode(errors="replace")


class Jdk(NamedTuple):
    """Its `version` is 0 if that is not known."""

    home: Path
    version: int


def find_jdk(env: Mapping[str, str]) -> Jdk:
    """The one that the servers run on."""
    on_path = Path(on_search_path("java", env) or "/usr/bin/java").resolve()
    home = Path(env.get("JAVA_HOME") or on_path.parents[1])
    found = re.search(r'JAVA_VERSION="(\d+)', read_if_possible(str(home), "release") or "")
    return Jdk(home, int(found[1]) if found else 0)


def on_search_path(program: str, env: Mapping[str, str]) -> str | None:
    search = filter(os.path.isabs, env.get("PATH", "").split(os.pathsep))
    return shutil.which(program, path=os.pathsep.join(search))
