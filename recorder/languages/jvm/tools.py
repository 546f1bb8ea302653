"""Running a build tool, without letting its wrapper download it."""

import asyncio
import os
import re
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from ...lsp.spec import Site
from ...workspace.sources import read_if_possible
from .source_sets import BuildFault

TOOL_SECONDS = 180


def find(site: Site, program: str, wrapper: str, store: Path) -> str:
    """The version that the project's `wrapper` has put in its `store`, or else that on PATH."""
    settings = read_if_possible(site.project, wrapper) or ""
    if wanted := re.search(r"^distributionUrl.*/([\w.-]+?)(?:-bin|-all)?\.zip", settings, re.M):
        folders = (f"{wanted[1]}{each}" for each in ("", "-bin", "-all"))
        patterns = (f"{f}/{inner}/bin/{program}" for f in folders for inner in ("*", "*/*"))
        if unpacked := next((path for each in patterns for path in store.glob(each)), None):
            return str(unpacked)
    search = filter(os.path.isabs, site.env.get("PATH", "").split(os.pathsep))
    if found := shutil.which(program, path=os.pathsep.join(search)):
        return found
    raise BuildFault(f"{program} is not on PATH, and no wrapper has fetched it")


async def output_of(command: list[str], folder: str, site: Site) -> str:
    """All that a command prints. Nothing that it started outlives it."""
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=folder,
        env=site.env,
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
