"""The verdict of `php -l`, which compiles a text and runs none of it."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ...lsp.client import ServerError
from .versions import Version

PROBE_SECONDS = 10
# With no php.ini it loads no extension, and nothing is prepended or preloaded.
_FLAGS = "-n", "-ddisplay_errors=1", "-dlog_errors=0", "-dhtml_errors=0", "-dmemory_limit=-1"
_REFUSAL = re.compile(
    r"^(Parse|Fatal) error: (.*?) in (?:Standard input code|-) on line (\d+)$", re.M | re.S
)
_SHORT_TAG = re.compile(r"<\?(?!php|=)", re.I)


class Refusal(NamedTuple):
    """The first error in a text, at which PHP stops. Its `line` is counted from 1."""

    line: int
    message: str
    is_syntax: bool


class Compiler:
    """The `php` on PATH. It has no `version` before `find`, nor where there is none that runs."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.version: Version | None = None
        self._folder, self._env = folder, env
        search = filter(os.path.isabs, env.get("PATH", "").split(os.pathsep))
        self._program = shutil.which("php", path=os.pathsep.join(search)) or ""
        # By the digest of a text: no other file has a part in its verdict.
        self._verdicts: dict[bytes, Refusal | None] = {}

    async def find(self) -> None:
        with suppress(ServerError, TimeoutError):
            said = await asyncio.wait_for(self._run(b"", "-v"), PROBE_SECONDS)
            if found := re.search(r"^PHP (\d+)\.(\d+)", said, re.M):
                self.version = int(found[1]), int(found[2])

    async def refusal(self, text: str) -> Refusal | None:
        code = text.encode(errors="replace")
        if (key := hashlib.sha256(code).digest()) not in self._verdicts:
            refusal = await self._compile(code, short_tags=False)
            # Only the php.ini where it is deployed says whether `<?` starts code.
            if refusal and _SHORT_TAG.search(text):
                other = await self._compile(code, short_tags=True)
                refusal = other and max(refusal, other)
            self._verdicts[key] = refusal
        return self._verdicts[key]

    async def _compile(self, code: bytes, short_tags: bool) -> Refusal | None:
        said = await self._run(code, f"-dshort_open_tag={short_tags:d}", "-l")
        if found := _REFUSAL.search(said):
            message = found[2].replace("Standard input code:", "line ")
            return Refusal(int(found[3]), message, found[1] == "Parse")
        if "No syntax errors detected" not in said:
            raise ServerError("`php -l` ended with no verdict")
        return None

    async def _run(self, code: bytes, *arguments: str) -> str:
        try:
            process = await asyncio.create_subprocess_exec(
                *(self._program, *_FLAGS, *arguments),
                cwd=self._folder,
                env=self._env,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
            )
        except OSError as error:
            raise ServerError(f"php could not be run: {error}") from None
        try:
            printed, _ = await process.communicate(code)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        return printed.decode(errors="replace")
