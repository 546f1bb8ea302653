"""What makes two messages the same question, and where two that are not differ."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

import msgspec

from ..cassette.secrets import is_masked_form
from ..model.events import Json
from ..protocol.positions import split_lines
from ..protocol.uris import is_inside, to_path
from ..render.text import one_line

TOKENS = ("workDoneToken", "partialResultToken")
# These differ from run to run without changing what is asked.
_INCIDENTAL = {*TOKENS, "previousResultId", "previousResultIds", "version"}
_ABSENT = object()

# The text of each open document.
Texts = Mapping[str, str]


def meaning(message: Json, root: str) -> Any:
    """The parameters that matter, in a form that is the same in any folder."""
    if message.get("method") in ("initialize", "shutdown"):
        return None
    mention = re.compile(re.escape(root.rstrip("/")) + r"(?![\w-])")

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, dict):
            return {
                plain(key): plain(item)
                for key, item in value.items()
                if key not in _INCIDENTAL and item is not None
            }
        if isinstance(value, str):
            return identity(root, value) if value.startswith("file:/") else mention.sub(".", value)
        return value

    return plain(message.get("params")) or None


def identity(root: str, uri: str) -> str:
    """A file's name for matching. Outside the workspace, a cassette keeps no folder."""
    path = to_path(root, uri)
    return path if is_inside(path) else "/…/" + posixpath.basename(path)


def fingerprint(parameters: Any) -> bytes:
    return msgspec.json.encode(parameters, order="sorted")


def same_texts(recorded: Texts, live: Texts) -> bool:
    """Whether the documents that both sides have open are alike. Others are on disk."""
    return all(is_masked_form(text, live.get(path, text)) for path, text in recorded.items())


def parameter_differences(recorded: Any, live: Any, field: str = "params") -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(live, dict):
        for key in recorded | live:
            pair = recorded.get(key, _ABSENT), live.get(key, _ABSENT)
            yield from parameter_differences(*pair, f"{field}.{key}")
    elif isinstance(recorded, list) and isinstance(live, list):
        for index, pair in enumerate(zip_longest(recorded, live, fillvalue=_ABSENT)):
            yield from parameter_differences(*pair, f"{field}[{index}]")
    elif recorded != live:
        yield _difference(field, recorded, live)


def text_differences(recorded: Texts, live: Texts) -> Iterator[str]:
    for path in [path for path in recorded if path in live]:
        pairs = zip_longest(split_lines(recorded[path]), split_lines(live[path]))
        for number, (then, now) in enumerate(pairs, start=1):
            if then is None or now is None or not is_masked_form(then, now):
                yield _difference(f"line {number} of {path}", then, now)
                break
        else:
            if not is_masked_form(recorded[path], live[path]):
                yield f"{path} has other line endings"


def _difference(field: str, recorded: Any, live: Any) -> str:
    then, now = (
        "absent" if value in (_ABSENT, None) else one_line(fingerprint(value).decode(), 120)
        for value in (recorded, live)
    )
    return f"{field} is {now}, and was {then}"
