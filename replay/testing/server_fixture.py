"""The command that a client under test runs instead of its language server."""

import re
import shutil
import sysconfig
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import pytest

from ..atomic_write import write_atomically
from ..cassette.format import SUFFIX, Cassette
from ..errors import UnreadableTape

# A client need not wait for its server to exit, and the cassette is written only then.
RECORDING_SECONDS = 15

Word = str | Path


class ServerFixture:
    def __init__(self, module: Path, test: str, mode: str, scratch: Path) -> None:
        self._module = module
        self._test = test
        self._mode = mode
        self._scratch = scratch
        self._count = 0
        self._drafts: dict[Path, Path] = {}

    def __call__(
        self, command: Sequence[Word], cassette: Word | None = None, repeat: bool = False
    ) -> list[str]:
        """The cassette is `cassettes/MODULE/TEST.jsonl` beside the test, unless one is named."""
        self._count += 1
        path = self._module.parent / (cassette or self._default_cassette())
        lsptape = shutil.which("lsptape", path=sysconfig.get_path("scripts")) or "lsptape"
        if self._mode == "rewrite" or (self._mode == "once" and not path.exists()):
            self._drafts[path] = draft = self._scratch / f"{self._count}{SUFFIX}"
            return [lsptape, "record", str(draft), "--", *map(str, command)]
        try:
            Cassette(path)
        except UnreadableTape as error:  # A damaged cassette is not a missing one.
            advice = f"{error}; record it with --lsptape-record=rewrite"
            raise pytest.fail.Exception(advice, pytrace=False) from None
        return [lsptape, "serve", str(path), *["--repeat"] * repeat]

    def keep_recordings(self) -> None:
        deadline = time.monotonic() + RECORDING_SECONDS
        for path, draft in self._drafts.items():
            while not draft.exists():
                if time.monotonic() > deadline:
                    cause = "the client must run the command, and shut it down rather than kill it"
                    pytest.fail(f"nothing was recorded for {path}: {cause}", pytrace=False)
                time.sleep(0.02)
            write_atomically(path, [draft.read_bytes()])

    def _default_cassette(self) -> Path:
        name = re.sub(r"[^\w.\[\]-]", "_", self._test.replace("::", "."))[:120]
        if name != self._test.replace("::", "."):  # Two tests must not come to share a name.
            name += f"-{zlib.crc32(self._test.encode()):08x}"
        number = f"-{self._count}" if self._count > 1 else ""
        return Path("cassettes", self._module.stem, name + number + SUFFIX)
