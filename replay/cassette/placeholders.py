"""What stands in for a masked value or a withheld line, and matching text that has those."""

import re
from collections import Counter
from string import ascii_uppercase, digits

from ..protocol.positions import split_lines

WITHHELD = "⋯"
PLACEHOLDER = re.compile(
    r"(?:(?:(?<!x)(?<!x\n)(?<!x\r\n)(?:x++[\r\n]*+)*+)?"
    r"(?:MASKED\d+|M[\dA-Z]{1,3}x|[×█🔒])(?:[\r\n]*+[x×█🔒])*+)++"
)

_WITHHELD_LINE = re.compile(rf"{WITHHELD}\d*[\u2028\u2029]*")
_FILLERS = {1: "x", 2: "×", 3: "█", 4: "🔒"}
_LINE_BREAKS = "\r\n\u2028\u2029"
_NUMERALS = digits + ascii_uppercase


class Placeholders:
    """Gives each value its own stand-in, as long as it in characters, code units and lines."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        # By their width, as few short labels are to be had.
        self._short_labels = Counter[int]()

    def __call__(self, value: str) -> str:
        if value not in self._given:
            if PLACEHOLDER.fullmatch(value):
                return value
            blank = "".join(c if c in _LINE_BREAKS else _FILLERS[len(c.encode())] for c in value)
            room = max(re.findall("x+", blank), key=len, default="")
            self._given[value] = blank.replace(room, self._label(len(room)), 1)
        return self._given[value]

    def _label(self, room: int) -> str:
        label = f"MASKED{len(self._given) + 1}"
        if len(label) > room:
            width = min(room - 2, 3)
            self._short_labels[width] += 1
            number, base = self._short_labels[width], len(_NUMERALS)
            code = "".join(_NUMERALS[number // base**n % base] for n in reversed(range(width)))
            label = f"M{code}" if code else ""
        return label.ljust(room, "x")


def is_masked_form(masked: str, text: str) -> bool:
    """Whether they differ only under placeholders, and in lines that were withheld."""
    if masked == text or WITHHELD not in masked:
        return _differs_only_under_placeholders(masked, text)
    kept, lines = split_lines(masked), split_lines(text)
    return len(kept) == len(lines) and all(
        _WITHHELD_LINE.fullmatch(one) or _differs_only_under_placeholders(one, other)
        for one, other in zip(kept, lines, strict=True)
    )


def _differs_only_under_placeholders(masked: str, text: str) -> bool:
    if masked == text or len(masked) != len(text):
        return masked == text
    at = 0
    for placeholder in PLACEHOLDER.finditer(masked):
        if masked[at : placeholder.start()] != text[at : placeholder.start()]:
            return False
        at = placeholder.end()
    return masked[at:] == text[at:]
