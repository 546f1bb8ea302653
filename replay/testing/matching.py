"""What makes two messages the same question, and where two that are not differ."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import msgspec

from ..cassette.path_masking import WORKSPACE
from ..cassette.placeholders import PLACEHOLDER, is_masked_form
from ..protocol.libraries import EXTERNAL
from ..protocol.positions import split_lines
from ..render.text import one_line
from .paths import UNNAMED, PathNames

TOKENS = ("workDoneToken", "partialResultToken")
# These differ from run to run without changing what is asked.
_INCIDENTAL = {*TOKENS, "previousResultId", "previousResultIds", "processId"}
_PROCESS_ID = re.compile(r"(?i)((?:pid|process-?id)[=\0])\d+")
_OUTSIDE = UNNAMED, f"{EXTERNAL}/"
_MASKED_FOLDER = re.compile(rf"{UNNAMED}|{EXTERNAL}/[\w-]+/")
_ABSENT = object()

# The text of each open document, as `plain_text` gives it.
Texts = Mapping[str, str]


def plain_text(text: str) -> str:
    """The same in every checkout."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def read_plain_text(path: str, limit: int = -1) -> str | None:
    """A file's `plain_text`; None if there is no such file."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, errors="replace", encoding="utf-8", newline="") as file:
            return plain_text(file.read(limit))
    return None


def meaning(value: Any, paths: PathNames) -> Any:
    """What matters of some parameters, in a form that is the same in any folder."""
    if isinstance(value, list):
        return [meaning(item, paths) for item in value]
    if isinstance(value, dict):
        return {
            meaning(key, paths): meaning(item, paths)
            for key, item in value.items()
            if item is not None
            and key not in _INCIDENTAL
            and not (key == "version" and "uri" in value)
        }
    if isinstance(value, str):
        return paths.of(value) if value.startswith("file:/") else paths.in_text(plain_text(value))
    return value


def fingerprint(parameters: Any) -> bytes:
    return msgspec.json.encode(parameters, order="sorted")


def same_texts(recorded: Texts, live: Texts) -> bool:
    """Whether the documents that both sides have open are alike. Others are on disk."""
    return all(is_masked_form(text, live.get(path, text)) for path, text in recorded.items())


def is_on_the_way(before: str, text: str, after: str) -> bool:
    """Whether a text comes about while one stretch is typed into, or deleted from, `before`."""
    shortest, longest = sorted((before, after), key=len)
    return all(shared_length(a, b) == len(a) for a, b in ((shortest, text), (text, longest)))


def shared_length(one: str, other: str) -> int:
    """How many characters two texts have in common at their starts and their ends."""
    start = _shared_start(one, other)
    return start + _shared_start(one[start:][::-1], other[start:][::-1])


def _shared_start(one: str, other: str) -> int:
    """By halving, since each recorded text of a file may be compared at one keystroke."""
    ends = range(1, min(len(one), len(other)) + 1)
    return bisect_left(ends, True, key=lambda end: one[:end] != other[:end])


def argument_distance(recorded: list[str], live: list[str]) -> tuple[int, int]:
    """How many of a server's arguments differ, and how many more are paths with another name.

    A flag's value may follow it with or without `=`. A process id plays no part.
    """
    then, now = (
        re.split("[=\0]", _PROCESS_ID.sub(r"\1", "\0".join(words))) for words in (recorded, live)
    )
    different, renamed = abs(len(then) - len(now)), 0
    for before, old, new in zip(["", *now], then, now, strict=False):
        if not (old.startswith("/") and new.startswith("/")):
            different += not _is_masked_value(old.replace(f"{WORKSPACE}/", UNNAMED), new)
        elif os.path.basename(old) != os.path.basename(new):
            is_scratch = os.path.isdir(new) or (before.startswith("-") and _is_scratch(new))
            different, renamed = different + (not is_scratch), renamed + is_scratch
    return different, renamed


def _is_scratch(path: str) -> bool:
    """A file that is read is known by its name. A log or a cache may have a new one each time."""
    return not (os.path.isfile(path) and os.path.getsize(path))


def parameter_differences(recorded: Any, live: Any, field: str = "params") -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(live, dict):
        if gone := [key for key in recorded if key not in live]:  # A key may be masked too.
            live = {
                next((k for k in gone if _is_masked_value(k, key)), key): v
                for key, v in live.items()
            }
        for key in recorded | live:
            pair = recorded.get(key, _ABSENT), live.get(key, _ABSENT)
            yield from parameter_differences(*pair, f"{field}.{key}")
    elif isinstance(recorded, list) and isinstance(live, list):
        for index, pair in enumerate(zip_longest(recorded, live, fillvalue=_ABSENT)):
            yield from parameter_differences(*pair, f"{field}[{index}]")
    elif recorded != live and not _is_masked_value(recorded, live):
        yield difference(field, recorded, live)


def _is_masked_value(recorded: Any, live: Any) -> bool:
    """Whether they may differ only in the secrets and the folders that a cassette hides."""
    if not (isinstance(recorded, str) and isinstance(live, str)):
        return False
    if PLACEHOLDER.fullmatch(recorded) or is_masked_form(recorded, live):
        return True
    first, *rest = _MASKED_FOLDER.split(recorded)
    if not rest or live.startswith(_OUTSIDE) or not live.startswith(first):
        return False
    if not first and len(rest) == 1 and live.startswith("/") and _is_scratch(live):
        return True
    at = len(first)
    for piece in rest[:-1]:
        if (found := live.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return live[at:].endswith(f"/{rest[-1]}".rstrip("/"))


def text_differences(recorded: Texts, live: Texts) -> Iterator[str]:
    for path in [path for path in recorded if path in live]:
        if not is_masked_form(recorded[path], live[path]):
            pairs = zip_longest(split_lines(recorded[path]), split_lines(live[path]))
            yield next(
                (
                    difference(f"line {number} of {path}", then, now)
                    for number, (then, now) in enumerate(pairs, start=1)
                    if then is None or now is None or not is_masked_form(then, now)
                ),
                f"the lines of {path} end differently",
            )


def difference(field: str, recorded: Any, live: Any) -> str:
    are_texts = isinstance(recorded, str) and isinstance(live, str)
    if are_texts and (alike := _shared_start(recorded, live)) > 80:  # Else the cut would hide it.
        recorded, live = ("…" + text[alike - 40 :] for text in (recorded, live))
    then, now = (
        "absent" if value in (_ABSENT, None) else one_line(fingerprint(value).decode(), 120)
        for value in (recorded, live)
    )
    return f"{field} is {now}, and was {then}"
