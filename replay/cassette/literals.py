"""The literals that a server quotes, as in `Literal["…"]`.

One may come from any file that git ignores, and those are too many to read. So it stays only if
some other file has it.
"""

import re
from collections.abc import Callable, Collection

from .placeholders import PLACEHOLDER, Placeholders
from .private_values import is_a_value

_IN_DOUBLE = r"""((?:[^"\\\n]|\\.)+?)(?="|\.\.\.'|$)"""
_IN_SINGLE = r"(?:[^'\\\n]|\\.)++"
# The group is the value. Quotes that follow a word of a sentence are only around a name.
_LITERALS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r""""(?:(?<=[\[(<'`&=]")|(?<=[:=|&,?>] ")|(?<=[\[ ]b")|(?<=constant ")|(?<=extends "))"""
        + _IN_DOUBLE,
        rf'#define \S+ "{_IN_DOUBLE}',
        rf"[\[,] ?b?'({_IN_SINGLE})(?='(?:, (?:b?'{_IN_SINGLE}'|[\w.-]+)){{0,200}}+\])",
        rf"= ?b?'({_IN_SINGLE})",
        r"""\A["']([^"'\n]+)(?=["']\Z)""",
        r"= `([^`]+)",
        r"(?:[:=|] |constant |['\[])-?(\d{4,})\b",
    )
]
# Such a text is a server's note to itself, which a client hands back.
_JSON = '{"'
_MAX_REMEMBERED_LINES = 1_000_000


class Literals:
    """Learn all that is said, and each text that is not private. Then `settle`, and `mask`."""

    def __init__(self, placeholder: Placeholders) -> None:
        self._placeholder = placeholder
        self._said: set[str] = set()
        self._public_lines: set[str] = set()
        self._private: Collection[str] = ()

    def learn_said(self, text: str) -> None:
        if not text.startswith(_JSON):
            self._said.update(value for each in _LITERALS for value in each.findall(text))

    def learn_public(self, text: str) -> None:
        if len(self._public_lines) < _MAX_REMEMBERED_LINES:
            self._public_lines.update(text.split("\n"))

    def settle(
        self, maybe_ignored: Callable[[list[str]], Collection[str]], places: tuple[str, ...]
    ) -> None:
        """Decides which literals are private. A path below one of `places` is masked as a path."""
        public = "\n".join(self._public_lines)
        values = (each for each in self._said if is_a_value(each) and not each.startswith(places))
        unknown = [each for each in values if not (each in public or PLACEHOLDER.fullmatch(each))]
        self._private = set(maybe_ignored(unknown))

    def mask(self, text: str) -> str:
        if not self._private or text.startswith(_JSON):
            return text
        found = (match for each in _LITERALS for match in each.finditer(text))
        masked = ""
        # One literal may lie within another.
        for start, end in sorted(match.span(1) for match in found if match[1] in self._private):
            if end > (at := len(masked)):
                masked += text[at:start] + self._placeholder(text[max(start, at) : end])
        return masked + text[len(masked) :]
