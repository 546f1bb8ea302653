"""Telling a cassette from any other file. Others' test runs load this, so it imports little."""

import re
from pathlib import Path

_FORMAT_FIELD = re.compile(rb'\A\W*"lsptape"|[{,]\s*"lsptape"\s*:\s*\d')
# A formatter may have put the header's lists of files first.
_SEARCHED_BYTES = 1024 * 1024


def has_header(path: Path) -> bool:
    """Whether the file names a cassette format at its start, though it may be damaged."""
    with path.open("rb") as file:
        return bool(_FORMAT_FIELD.search(file.read(_SEARCHED_BYTES)))
