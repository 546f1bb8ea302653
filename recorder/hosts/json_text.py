"""Reading JSON that may have comments, and changing its text only where its value changes."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class Dialect(NamedTuple):
    comments: bool = False
    trailing_commas: bool = False


class _Member(NamedTuple):
    """An item of an object or a list, and where it is in the text."""

    key: str | int
    value: Any
    start: int
    value_start: int
    end: int


def parse(text: str, dialect: Dialect) -> dict[str, Any]:
    plain = _blanked(_COMMENT, text) if dialect.comments else text
    plain = _blanked(_TRAILING_COMMA, plain) if dialect.trailing_commas else plain
    try:
        document = json.loads(plain if plain.strip() else "{}", object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if text.startswith(("//", "/*"), error.pos):
            raise ValueError(f"line {error.lineno} has a comment, which the host rejects") from None
        raise ValueError(f"it is not valid JSON at line {error.lineno}: {error.msg}") from None
    if not isinstance(document, dict):
        raise ValueError("it must hold a JSON object")
    return document


def rewrite(text: str, document: dict[str, Any]) -> str:
    """The text of `document`, with all of the comments and most of the layout of `text`."""
    if "{" not in _blanked(_COMMENT, text):
        text = f"{text.rstrip()}\n{{}}".lstrip()
    while edited := _Text(text).closer_to(document):
        text = edited
    return text


class _Text:
    def __init__(self, text: str) -> None:
        self._text = text
        self._code = _blanked(_COMMENT, text)
        self._plain = _blanked(_TRAILING_COMMA, self._code)
        indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        self._indent = indented[0] if indented else "  "

    def closer_to(self, wanted: Any, start: int | None = None, depth: int = 1) -> str | None:
        """Mends the first difference in the object or list at `start`. None: there is none."""
        start = self._plain.index("{") if start is None else start
        members, close = self._members(start)
        items = wanted if isinstance(wanted, dict) else dict(enumerate(wanted))
        for index, member in enumerate(members):
            if member.key in items and items[member.key] == member.value:
                continue
            # A list's later items move up when one is removed.
            moved_up = isinstance(wanted, list) and wanted[index : index + 1] in (
                [later.value] for later in members[index + 1 :]
            )
            if member.key not in items or moved_up:
                return self._without(member, members[:index], close)
            value = items[member.key]
            if isinstance(value, dict | list) and isinstance(value, type(member.value)):
                return self.closer_to(value, member.value_start, depth + 1)
            written = self._comments(member.value_start, member.end) + self._format(value, depth)
            return self._text[: member.value_start] + written + self._text[member.end :]
        for key in [key for key in items if key not in {member.key for member in members}]:
            name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
            return self._with(name + self._format(items[key], depth), members, close, depth)
        return None

    def _members(self, start: int) -> tuple[list[_Member], int]:
        """The members of the object or list at `start`, and where it closes."""
        members: list[_Member] = []
        at = self._next(start + 1)
        while self._plain[at] not in "]}":
            key, after = (
                _decode(self._plain, at) if self._plain[start] == "{" else (len(members), at)
            )
            value, end = _decode(self._plain, self._next(after))
            members.append(_Member(key, value, at, self._next(after), end))
            at = self._next(end)
        return members, at

    def _next(self, at: int) -> int:
        between = _BETWEEN.match(self._plain, at)
        return between.end() if between else at

    def _comments(self, start: int, end: int) -> str:
        found = _COMMENT.findall(self._text, start, end)
        return "".join(f"{comment}\n{self._indent}" for comment in found if comment)

    def _format(self, value: Any, depth: int) -> str:
        lines = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return lines.replace("\n", "\n" + self._indent * depth)

    def _with(self, member: str, members: list[_Member], close: int, depth: int) -> str:
        head, tail = self._text[:close].rstrip(), self._text[close:]
        if members and "," in self._code[members[-1].end : close]:
            member += ","
        elif members:
            head = f"{head[: members[-1].end]},{head[members[-1].end :]}"
        return f"{head}\n{self._indent * depth}{member}\n{self._indent * (depth - 1)}{tail}"

    def _without(self, member: _Member, earlier: list[_Member], close: int) -> str:
        head, end = self._text[: member.start], member.end
        if (comma := self._code.find(",", end, close)) >= 0:
            end = comma + 1
        elif earlier:
            comma = self._code.index(",", earlier[-1].end)
            head = head[:comma] + head[comma + 1 :]
        head, tail = head + self._comments(member.start, end), self._text[end:]
        if tail.lstrip(" \t").startswith(("\r", "\n")):  # It had its lines to itself.
            head = head.rstrip()
            is_empty = _blanked(_COMMENT, head)[-1] + tail.lstrip()[0] in ("{}", "[]")
            tail = tail.lstrip() if is_empty else tail
        return head + tail


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of the pattern's group, so that all else stays where it is."""
    return pattern.sub(
        lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key: which of the two a host reads is not known."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is there twice")
        table[key] = value
    return table
