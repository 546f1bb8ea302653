"""Finding secrets in text, and replacing them without moving a line or a column."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import filterfalse

from ..render.text import one_line

# Shorter values would match by chance, so they are masked only in their own field.
MIN_SECRET_LENGTH = 8
# So much of a token gives it away, as in a message that a server cut short.
MIN_FRAGMENT_LENGTH = 12

# Each starts with a literal, which `re` finds quickly; the boundary is tested behind it.
TOKEN_SHAPES = (
    r"gh(?<!\wgh)[pousr]_[A-Za-z0-9]{12,}",
    r"github_pat_\w{12,}",
    r"glpat-[\w-]{12,}",
    r"sk-(?<![\w-]sk-)(?=[a-z-]{0,200}[A-Z0-9])[\w-]{16,}",
    r"k_(?<=[sr]k_)(?:live|test)_(?=[a-z]{0,200}[A-Z0-9])[A-Za-z0-9]{10,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}",
    r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
_NAMES = r"secret|passw(?:or)?d|passphrase|(?:api|access|private|secret|license)[_-]?key"
# From a name to its literal, as in `["name"] = "`, `name: str | None = b"` or `name := "`.
_GIVEN = (
    r"""\\?["']?\]?(?:: ?[\w&|?\[\] ]{1,30}?)?[ \t]{0,40}(?::?=>?|:)[ \t]{0,40}[bru]?\\?["'`]"""
)
_CLOSED = r"""\\?["'`]"""
# The group is the secret.
SECRET_CONTEXTS = (
    r"Bearer +([\w.~+/-]{16,}=*)",
    r"Basic +(?=[a-z+/]{0,200}[A-Z\d][a-z+/]{0,200}[A-Z\d])([A-Za-z\d+/]{16,}=*)",
    r"://[^/\s:@]{0,100}:([^/\s@${}<>]{1,200})@",
    rf"""(?i)(?:{_NAMES}|token){_GIVEN}((?!\$\{{|\{{\{{|\+)[^"'`\s\\]{{6,}}){_CLOSED}""",
    rf"""(?i)pass(?:w(?:or)?d|phrase){_GIVEN}(\w[^"'`\r\n\\]{{4,200}}[^"'`\s\\]){_CLOSED}""",
    # With a name that tells less, such as `TOKEN_PROD`, it must mix letters with digits.
    rf"(?i)(?:(?:{_NAMES}|token)\w{{1,30}}|_pass|_pwd){_GIVEN}"
    rf"(?=[\w+/-]{{0,200}}\d)([\w+/-]{{12,}}=*){_CLOSED}",
    # Unquoted, it could be code, unless it mixes letters with digits and ends there.
    rf"(?i)(?:{_NAMES}|token)(?:=|: )(?=[\w+/-]{{0,200}}\d)([\w+/-]{{12,}}=*)(?![^\s&])",
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(.*?)(?:-----|\Z)", re.S
)
_KEY_LINE = re.compile(r"(?:\\n)?([A-Za-z0-9+/]{16,}=*)")

SECRET_FIELD = re.compile(rf"(?i)(?:{_NAMES}|authorization|(?:auth|access|api|refresh|_)token)$")
# In the protocol itself, a token is seldom a secret.
SECRET_SETTING = re.compile(rf"(?i)(?:{_NAMES}|authorization|token|credentials?|[_-]key)$")
PLACEHOLDER = re.compile(r"M(?:ASKED\d+|\d+(?=x))[x×█🔒]*(?:[\r\n]+[x×█🔒]+)*")

_SHAPES = [re.compile(shape) for shape in TOKEN_SHAPES]
_CONTEXTS = [re.compile(context) for context in SECRET_CONTEXTS]
_MAX_REMEMBERED_LINES = 200_000
_QUOTES = "\"'`"
_FILLERS = {1: "x", 2: "×", 3: "█", 4: "🔒"}


def is_a_word(value: str) -> bool:
    """Such a value is likely to stand in code too, where it is no secret."""
    return value.isalpha() and len(value) <= MIN_FRAGMENT_LENGTH


def spellings(value: str) -> list[str]:
    """The ways in which an answer may show a value: as it is, on one line, or as in JSON."""
    return [value, one_line(value), json.dumps(value, ensure_ascii=False)[1:-1]]


def is_masked_form(masked: str, text: str) -> bool:
    """Whether they differ only under placeholders."""
    if masked == text or len(masked) != len(text):
        return masked == text
    at = 0
    for placeholder in PLACEHOLDER.finditer(masked):
        if masked[at : placeholder.start()] != text[at : placeholder.start()]:
            return False
        at = placeholder.end()
    return masked[at:] == text[at:]


class Secrets:
    """Learn from every text first: a value recognised in one place is then masked in all."""

    def __init__(self, patterns: Iterable[re.Pattern[str]] = ()) -> None:
        self._own_patterns = list(patterns)
        self._placeholders: dict[str, str] = {}
        self._everywhere: dict[str, None] = {}
        self._tokens: dict[str, None] = {}
        self._own_matches: dict[str, None] = {}
        self._read: set[str] = set()
        # Short values and plain words, each with the characters on either side of it.
        self._in_place: dict[str, tuple[str, str, str]] = {}

    @property
    def values(self) -> list[str]:
        """All that is known to be secret. A value masked only in place has its surroundings."""
        return [*self._everywhere, *self._in_place, *self._own_matches]

    def add(self, value: str) -> None:
        if len(value) >= MIN_SECRET_LENGTH and not PLACEHOLDER.fullmatch(value):
            self._everywhere[value] = None

    def learn(self, text: str) -> None:
        for match in (match for own in self._own_patterns for match in own.finditer(text)):
            self.add(value := match[match.lastindex or 0])
            self._own_matches[value] = None
        tokens = [line for key in _PRIVATE_KEY.findall(text) for line in _KEY_LINE.findall(key)]
        text = self._unread(text)
        tokens += [token for shape in _SHAPES for token in shape.findall(text)]
        self._tokens.update(dict.fromkeys(tokens))
        self._everywhere.update(dict.fromkeys(tokens))
        for match in (match for context in _CONTEXTS for match in context.finditer(text)):
            value, (start, end) = match[1], match.span(1)
            is_short = len(value) < MIN_SECRET_LENGTH
            if (is_short or is_a_word(value)) and text[start - 1] == text[end : end + 1] in _QUOTES:
                self._in_place.update({q + value + q: (q, value, q) for q in _QUOTES})
            elif is_short:
                self._in_place[match[0]] = (
                    text[match.start() : start],
                    value,
                    text[end : match.end()],
                )
            else:
                self.add(value)

    def mask(self, text: str) -> str:
        for value in sorted((v for v in self._everywhere if v in text), key=len, reverse=True):
            text = text.replace(value, self.placeholder(value))
        for token in self._tokens:
            text = self._mask_beginnings(token, text)
        for whole, (before, value, after) in self._in_place.items():
            if whole in text:
                text = text.replace(whole, before + self.placeholder(value) + after)
        for pattern in self._own_patterns:  # These may match a short value too.
            text = pattern.sub(self._mask_match, text)
        return text

    def mask_respelled(self, text: str) -> str:
        """Masks the values that stand in another spelling than their own, which `mask` misses."""
        for spelling in self._respellings:
            if spelling in text:
                text = text.replace(spelling, self.placeholder(spelling))
        return text

    def placeholder(self, value: str) -> str:
        """A value's own stand-in, as long as it in characters, code units and lines."""
        if PLACEHOLDER.fullmatch(value):
            return value
        if value not in self._placeholders:
            number = len(self._placeholders) + 1
            labels = f"MASKED{number}", f"M{number}"
            letters = iter(next((each for each in labels if len(each) <= len(value)), str(number)))
            self._placeholders[value] = "".join(
                character
                if character in "\r\n"
                else next(letters, "x")
                if character.isascii()
                else _FILLERS[len(character.encode())]
                for character in value
            )
        return self._placeholders[value]

    @cached_property
    def _respellings(self) -> list[str]:
        """Longest first. A value with an ellipsis is among them, lest it pass for a cut one."""
        found = {
            spelling: None
            for value in self.values
            for spelling in spellings(value)
            if spelling.strip() and (spelling != value or "…" in value)
        }
        return sorted(found, key=len, reverse=True)

    def _unread(self, text: str) -> str:
        """The lines not seen before: each version of a file shares most with the last."""
        if len(self._read) > _MAX_REMEMBERED_LINES:
            self._read.clear()
        lines = list(filterfalse(self._read.__contains__, text.split("\n")))
        self._read.update(lines)
        return "\n".join(lines)

    def _mask_beginnings(self, token: str, text: str) -> str:
        first, *rest = text.split(opening := token[:MIN_FRAGMENT_LENGTH])
        for piece in rest:
            length = len(opening)
            while length < len(token) and piece.startswith(token[len(opening) : length + 1]):
                length += 1
            first += self.placeholder(token)[:length] + piece[length - len(opening) :]
        return first

    def _mask_match(self, match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        text = match.string
        return (
            text[match.start() : start]
            + self.placeholder(text[start:end])
            + text[end : match.end()]
        )
