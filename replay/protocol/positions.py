"""Servers count columns in code units from 0; people count characters from 1."""

import re

from ..model.events import Encoding

LINE_BREAK = re.compile(r"\r\n?|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def without_bom(text: str) -> str:
    """The text as servers get it, and as columns count it."""
    return text.removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """The protocol's lines: unlike `str.splitlines`, a form feed does not end one."""
    return LINE_BREAK.split(text) if "\r" in text else text.split("\n")


def to_units(line: str, character: int, encoding: Encoding) -> int:
    codec, width = _CODECS[encoding]
    return len(line[: character - 1].encode(codec)) // width


def to_character(line: str, units: int, encoding: Encoding) -> int:
    if line.isascii():
        return units + 1
    codec, width = _CODECS[encoding]
    encoded = line.encode(codec)
    past_the_end = max(0, units - len(encoded) // width)
    return len(encoded[: units * width].decode(codec, "ignore")) + past_the_end + 1


def needs_converting(text: str, encoding: Encoding) -> bool:
    return not text.isascii() and to_units(text, len(text) + 1, encoding) != len(text)
