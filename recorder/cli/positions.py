"""A position as a compiler or lsptape prints it: `FILE`, `FILE:LINE` or `FILE:LINE:CHARACTER`."""

import os
import re

_POSITION = r"(?s)(.*?)(?::(-?\d{1,18})(?::(\d{1,18}))?)?:?"


def split_position(text: str) -> tuple[str, int | None, int | None]:
    """The file, line and character. A file that is named like a position is taken whole."""
    if ":" not in text or os.path.isfile(text) or not (parts := re.fullmatch(_POSITION, text)):
        return text, None, None
    file, line, character = parts.groups()
    return file, int(line) if line else None, int(character) if character else None
