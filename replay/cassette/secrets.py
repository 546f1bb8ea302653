"""Finding secrets in text, and replacing them without moving a line or a column."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import filterfalse, pairwise

from ..render.text import one_line
from .placeholders import PLACEHOLDER, Placeholders
from .telling_names import Dialect, given_secrets, is_given_secret

# Shorter values would match by chance, so they are masked only in their own field.
MIN_SECRET_LENGTH = 8
# A shorter word would match by chance even as a whole quoted string.
MIN_QUOTED_LENGTH = 6
# So much of a token gives it away, as in a message that a server cut short.
MIN_FRAGMENT_LENGTH = 12

# Each starts with a literal, which `re` finds quickly; the boundary is tested behind it.
TOKEN_SHAPES = (
    r"gh(?<!\wgh)[pousr]_[A-Za-z0-9]{12,}",
    r"github_pat_\w{12,}",
    r"gl(?:pat|rt)-[\w-]{12,}",
    r"sk-(?<![\w-]sk-)(?=[a-z-]{0,200}[A-Z0-9])[\w-]{16,}",
    r"k_(?<=[sr]k_)(?:live|test)_(?=[a-z]{0,200}[A-Z0-9])[A-Za-z0-9]{10,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"xox[abeprs]-[\w-]{10,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}",
    r"SG\.[\w-]{20,}\.[\w-]{40,}",
    r"dapi[a-f0-9]{32}",
    r"dp\.(?:pt|st|sa)\.[\w.]{40,}",
    r"hv[sb]\.[\w-]{24,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
_NAMES = r"secret|passw(?:or)?d|passphrase|(?:api|access|private|secret|license)[_-]?key"
# The group is the secret.
SECRET_CONTEXTS = (
    r"Bearer +([\w.~+/-]{16,}=*)",
    r"Basic +(?=[a-z+/]{0,200}[A-Z\d][a-z+/]{0,200}[A-Z\d])([A-Za-z\d+/]{16,}=*)",
    r"Authorization: [Tt]oken +([\w.~+/-]{8,}=*)",
    r"""://[^/\s:"']{0,100}:(?!\d+/|[${<]|%[s(])([^\s"'`{}<>]{1,200})@[\w$\[{]""",
    r"""hooks\.slack\.com/\w+/([\w/]{20,})""",
    r"""discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})""",
    r""":(?![$%{])([^\s"'`:]{3,200})@(?:tcp|unix)\(""",
    r"""jdbc:oracle:\w+:\w+/([^\s"'@]{3,200})@""",
    r"""curl [^\n]{0,200}?(?:-u|--user)[ =]["']?[^\s:]{1,100}:(?!\$)([^\s"']{3,200})""",
    r"""(?:mysql\w*(?: [^\n]{0,200}?)? -p|sshpass -p ?)["']?(?!\$)([^\s"']{3,200})""",
    r"""redis-cli(?: [^\n]{0,200}?)? -a ["']?(?!\$)([^\s"']{3,200})""",
    r"""uth(?: ?= ?)?\(["'][^\s"']{1,100}["'], ?["']([^\n"']{3,200})["']\)""",
    r"""echo (?:-n )?["']?(?!\$)([^\s"']{3,200})["']? ?\| [^\n]{0,200}?--password-stdin""",
    r"""- value: ["']?(?!\$)([^\s"']{3,200})["']?\s+name: \w{0,80}(?:PASSWORD|SECRET|TOKEN)\b""",
    r"IDENTIFIED (?:WITH \w+ )?BY '([^'\n]{3,200})'",
)
# Most vendors' tokens are a prefix and a random tail. A piece of a path or of base64 is none,
# nor is a checksum, or the name of an OpenCode session.
_LONG_WORD = re.compile(r"(?<![\w+/.@-])(?!sha\d|ses_)[\w-]{24,}+(?![+/])", re.ASCII)
_PREFIXED_HEX = re.compile(r"[A-Za-z][\w-]{0,80}[_-][a-f\d]{32}")
_TAIL = re.compile(r"[A-Za-z\d]{20,}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
# Those of an identifier average four characters or more, and those of random text two.
_MAX_RANDOM_SYLLABLE = 2.9
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(.*?)(?:-----|\Z)", re.S
)
_KEY_LINE = re.compile(r"(?:\\n)?([A-Za-z0-9+/]{16,}=*)")

SECRET_FIELD = re.compile(rf"(?i)(?:{_NAMES}|authorization|(?:auth|access|api|refresh|_)token)$")
# In the protocol itself, a token is seldom a secret.
SECRET_SETTING = re.compile(rf"(?i)(?:{_NAMES}|authorization|token|credentials?|[_-]key)$")

_SHAPES = [re.compile(shape) for shape in TOKEN_SHAPES]
_CONTEXTS = [re.compile(context) for context in SECRET_CONTEXTS]
_MAX_REMEMBERED_LINES = 200_000
QUOTES = "\"'`"


def is_a_word(value: str) -> bool:
    """Whether it is one short word, which may stand in code too, where it is no secret."""
    return value.isalpha() and len(value) <= MIN_FRAGMENT_LENGTH


def is_a_name(value: str) -> bool:
    """Whether it is plain words, joined as in an identifier."""
    return all(map(is_a_word, value.split("_")))


def _looks_random(word: str) -> bool:
    return bool(_PREFIXED_HEX.match(word)) or any(
        tail != tail.lower() and len(tail) < _MAX_RANDOM_SYLLABLE * len(_SYLLABLE.findall(tail))
        for tail in _TAIL.findall(word)
    )


def spellings(value: str) -> list[str]:
    """The ways in which an answer may show a value: as it is, on one line, or as in JSON."""
    return [value, one_line(value), json.dumps(value, ensure_ascii=False)[1:-1]]


class Secrets:
    """Learn from every text first: a value recognised in one place is then masked in all.

    A value that is among the `names` of files and folders is masked only where it is given.
    """

    def __init__(
        self, patterns: Iterable[re.Pattern[str]] = (), names: Collection[str] = ()
    ) -> None:
        self._names = names
        self.placeholder = Placeholders()
        self._own_patterns = list(patterns)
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

    def learn(self, text: str, dialect: Dialect = Dialect.TEXT) -> list[str]:
        """Returns the values that the text gives to telling names."""
        for match in (match for own in self._own_patterns for match in own.finditer(text)):
            self.add(value := match[match.lastindex or 0])
            self._own_matches[value] = None
        given = list(self._learn_given(text, dialect))
        tokens = [line for key in _PRIVATE_KEY.findall(text) for line in _KEY_LINE.findall(key)]
        text = self._unread(text)
        tokens += [token for shape in _SHAPES for token in shape.findall(text)]
        tokens += filter(_looks_random, _LONG_WORD.findall(text))
        self._tokens.update(dict.fromkeys(tokens))
        self._everywhere.update(dict.fromkeys(tokens))
        for match in (match for context in _CONTEXTS for match in context.finditer(text)):
            self._add_given(text[match.start() : match.start(1)], match[1], is_a_word)
        return given

    def learn_environment(self, env: Mapping[str, str], configured: bool = False) -> None:
        """Whatever was `configured` for a server may be a secret, under any name."""
        for name, value in env.items():
            is_path = value.startswith("/")
            is_telling = is_given_secret(name, value) and not is_path
            is_plain = (is_a_word(value) or is_path) and not SECRET_SETTING.search(name)
            if is_telling or (configured and not is_plain):
                self.add(value)
            self.learn(f"{name}={value}")

    def learn_arguments(self, command: Iterable[str]) -> None:
        words = (
            part for word in command for part in (word.split("=", 1) if word[:1] == "-" else [word])
        )
        for flag, value in pairwise(words):
            if flag.startswith("-") and SECRET_SETTING.search(flag):
                self.add(value)

    def mask(self, text: str) -> str:
        for value in sorted((v for v in self._everywhere if v in text), key=len, reverse=True):
            text = text.replace(value, self.placeholder(value))
        for token in [each for each in self._tokens if each[:MIN_FRAGMENT_LENGTH] in text]:
            text = self._mask_beginnings(token, text)
        for whole in sorted((w for w in self._in_place if w in text), key=len, reverse=True):
            before, value, after = self._in_place[whole]
            pieces = re.split(re.escape(whole) + ("" if after else r"(?!\w)"), text)
            text = (before + self.placeholder(value) + after).join(pieces)
        for pattern in self._own_patterns:  # These may match a short value too.
            text = pattern.sub(self._mask_match, text)
        return text

    def mask_respelled(self, text: str) -> str:
        """Masks the values that stand in another spelling than their own, which `mask` misses."""
        for spelling in self._respellings:
            if spelling in text:
                text = text.replace(spelling, self.placeholder(spelling))
        return text

    def _learn_given(self, text: str, dialect: Dialect) -> Iterator[str]:
        for name, start, end in given_secrets(text, dialect):
            before = text[max(name, text.rfind("\n", name, start) + 1) : start]
            # As in a docstring's example, `password=db_password`.
            may_be_code = dialect in Dialect.CODE | Dialect.PROSE and before[-1:] not in QUOTES
            self._add_given(before, text[start:end], is_a_name if may_be_code else is_a_word)
            yield text[start:end]

    def _add_given(self, before: str, value: str, is_plain: Callable[[str], bool]) -> None:
        """A value that could match by chance is masked only after `before`, or in quotes."""
        is_name = value in self._names or is_given_secret(value, value)
        if len(value) >= MIN_SECRET_LENGTH and not is_plain(value) and value not in self._names:
            self.add(value)
        elif not PLACEHOLDER.fullmatch(value):
            self._in_place[before + value] = before, value, ""
            if len(value) >= MIN_QUOTED_LENGTH and not is_name:
                self._in_place.update({q + value + q: (q, value, q) for q in QUOTES})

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
