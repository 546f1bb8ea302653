"""Hover text, without the decoration that was meant for an editor's popup."""

import html
import re
from typing import Any

from ..protocol.shapes import listed
from .text import printable

MAX_CHARACTERS = 6000

_CODE = re.compile(r"(^```.*?^```|`[^`\n]+`)", re.MULTILINE | re.DOTALL)
_IMAGE = re.compile(r"!\[[^\[\]\n]*\]\([^()\s]*\)")
_SOURCE_LINK = re.compile(r"^Source: \*\[[^\]\n]*\]\(\S*\)\*$", re.MULTILINE)
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_FENCE_OR_RULE = re.compile(r"^(?:```.*|-{3,}$)\n?", re.MULTILINE)
_POSES_AS_OURS = re.compile(r"^(?=#|\[)|^(?= *(?:Error|Warning|Info|Hint) \()", re.MULTILINE)


def render_hover(result: Any) -> str:
    parts = listed(result.get("contents")) if isinstance(result, dict) else []
    text = _FENCE_OR_RULE.sub("", printable("\n\n".join(map(_text, parts))))
    text = _POSES_AS_OURS.sub("> ", re.sub(r"\n\s*\n", "\n\n", text).strip())
    return text if len(text) <= MAX_CHARACTERS else text[: MAX_CHARACTERS - 1] + "…"


def _text(part: Any) -> str:
    match part:
        case str(markdown) | {"kind": "markdown", "value": str(markdown)}:
            pieces = _CODE.split(markdown)
            pieces[::2] = map(_prose, pieces[::2])
            return "".join(pieces)
        case {"value": str(text)}:
            return text
    return ""


def _prose(markdown: str) -> str:
    plain = _SOURCE_LINK.sub("", _IMAGE.sub("", markdown))
    return html.unescape(_ESCAPED.sub(r"\1", plain)).replace("\xa0", " ")
