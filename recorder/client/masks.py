"""The user's own patterns of what to mask."""

import re
from pathlib import Path

from ...replay.errors import LsptapeError, UsageError
from .places import Places


def mask_files(places: Places) -> list[Path]:
    return [Path(places.home, "masks.txt"), Path(places.root, ".lsptape", "masks.txt")]


def read_masks(file: Path) -> list[re.Pattern[str]]:
    try:
        lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    except (OSError, UnicodeError) as error:  # Going on without them would leak.
        raise LsptapeError(f"cannot read {file}: {error}") from None
    return [
        compiled_mask(line.strip(), f"{file}:{number}")
        for number, line in enumerate(lines, start=1)
        if line.strip() and not line.startswith("#")
    ]


def compiled_mask(pattern: str, origin: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{origin} is not a regular expression: {error}") from None
