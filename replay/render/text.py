"""Keeps text from a server or a file name from posing as anything else."""

import re

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]"
_UNPRINTABLE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROLS}")


def printable(text: str) -> str:
    """The text without terminal escapes or direction overrides, and with plain newlines."""
    return "\n".join(_UNPRINTABLE.sub("", text).splitlines())


def one_line(text: str, limit: int | None = None) -> str:
    """Cannot start a row of its own, and takes at most `limit` characters."""
    if not text.isprintable():
        text = " ".join(filter(None, map(str.strip, printable(text).split("\n"))))
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def abridged(text: str, limit: int) -> str:
    """Like `one_line`, but cuts the middle: a message often ends with its cause."""
    if len(text := one_line(text)) <= limit:
        return text
    tail = (limit - 1) // 2
    return f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(names: list[str], limit: int = 10) -> str:
    """The first names, and a count of the rest."""
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")
