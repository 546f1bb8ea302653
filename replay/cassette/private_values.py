"""The values in private files: those that are named like a secret, and those that git ignores.

Keys stay, and so does source code, whose values are its strings, comments and long numbers.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

from ..model.file_names import is_code, is_named, named_like_a_secret
from ..protocol.libraries import in_named_root
from .placeholders import Placeholders
from .secrets import MIN_QUOTED_LENGTH, MIN_SECRET_LENGTH, QUOTES, is_a_name
from .telling_names import STRING

MIN_VALUE_LENGTH = 3
MIN_PIECE_LENGTH = 4

# In each pattern, a match's last group is a value.
_IMPORTED = r"""(?:\bfrom|\bimport\(?|\brequire\(|#include) ?["'][\w@./~-]+["']"""
_LITERAL = rf"{_IMPORTED}|({STRING})|\b(\d{{4,}})\b"
# A quote in a comment opens no string.
_IN_SCRIPT = re.compile(rf"#+([^\r\n]*)|{_LITERAL}", re.DOTALL)
_IN_CODE = re.compile(rf"//+([^\r\n]*)|/\*+(.*?)(?:\*/|\Z)|{_LITERAL}", re.DOTALL)
_IN_JSON = re.compile(r'"(?:[^"\\\n]|\\.)*+"\s*:|("(?:[^"\\\n]|\\.)*+")|([^\s{}\[\],:"]+)')
_REST = r"[ \t]*(\S(?:[^\r\n]*\S)?)?"
_IN_YAML = re.compile(rf"""[ \t#-]*(?:["']?[\w./-]+["']?:(?=\s|$))?{_REST}""")
_IN_VARIABLES = re.compile(rf"\[[\w. -]+\]|[ \t#;]*(?:(?:export )?[\w.-]+ *=(?=[^=\r\n]))?{_REST}")
_IN_ANY_OTHER = re.compile(_REST)
_FORMATS = (
    (("*.py", "*.pyi", "*.rb", "*.pl", "*.r", "*.ex", "*.exs", "*.jl", "*.nim"), _IN_SCRIPT),
    (("*.json", "*.json[c5]", "*.tfstate"), _IN_JSON),
    (("*.yaml", "*.yml", "kubeconfig"), _IN_YAML),
    ((".env*", "*.env", "*.sh", "*.toml", "*.ini", "*.cfg", "*.properties"), _IN_VARIABLES),
    (("*.tfvars", ".npmrc", ".pypirc", "credentials"), _IN_VARIABLES),
)
_NO_VALUE = re.compile(r"\W*|true|false|null")
# Each line of a value counts alone, as a server takes the margin off a comment or a docstring.
_LINE = re.compile(r"(?:^[ \t]*\* +)?(\S(?:[^\r\n]*\S)?)", re.MULTILINE)
_JOINED = re.compile(r"""["'`][\s+\\]*["'`]""")
_ESCAPE = re.compile(r"""\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|.)|"|\r?\n""")
_RESPELLED = {"\\'": "'", "\\`": "`", '"': '\\"', "\n": "\\n", "\r\n": "\\n"}
# In a comment: a string, and what follows a tag such as `@param name`.
_INNER = re.compile(
    rf"(?<!\\)({STRING})|@(?:param +(?:{{.{{,200}}?}} +)?\S+[ -]+|\w+ +)(?=(.{{1,2000}}))"
)
_WORD = re.compile(r"\w+")
_PIECE = re.compile(r"""[^\s"'`,]+""")
_LETTERS_AND_DIGITS = re.compile(r"(?=.*?\d)(?=.*?[^\W\d_])")


def has_known_format(path: str) -> bool:
    return _pattern(path) is not _IN_ANY_OTHER


class PrivateValues:
    """Learn every private text first. The less a value could match by chance, the further from
    its file it is masked: in what is said about that file, in all that is said, or in source too.
    """

    def __init__(self, ignored: Collection[str], placeholder: Placeholders) -> None:
        self._ignored = ignored
        self._placeholder = placeholder
        self._learned: set[tuple[str, str]] = set()
        self._about: dict[str, _Values] = defaultdict(_Values)
        self._in_prose = _Values()
        self._in_source = _Values()

    def is_private(self, path: str) -> bool:
        return path in self._ignored or named_like_a_secret(path)

    def learn(self, path: str, text: str) -> None:
        """Notes the values in a private file.

        A library's code is left to `Literals`, so that its documentation stays readable.
        """
        if is_code(path) and in_named_root(f"/{path}"):
            return
        for value in _values(path, text):
            if (path, value) not in self._learned:
                self._learned.add((path, value))
                self._add(path, value)

    def keep_from_prose(self, path: str, values: list[str]) -> None:
        """Has some values of any file masked in what is said about that file."""
        for value in values:
            self._about[path].add(value)

    def mask_file(self, path: str, text: str) -> str:
        pieces, at = [], 0
        for start, end in _value_spans(path, text):
            pieces += [text[at:start], self._placeholder(text[start:end])]
            at = end
        return "".join(pieces) + text[at:]

    def mask_source(self, text: str) -> str:
        return self._in_source.mask(text, self._placeholder)

    def mask_prose(self, text: str, *about: str) -> str:
        for path in sorted(filter(self._about.__contains__, about)):
            text = self._about[path].mask(text, self._placeholder)
        return self._in_prose.mask(text, self._placeholder)

    def _add(self, path: str, value: str) -> None:
        is_data, about = not is_code(path), self._about[path]
        quoted = [quote + value + quote for quote in QUOTES]
        about.add(*quoted)
        if len(value) >= MIN_QUOTED_LENGTH and not is_a_name(value):
            self._in_prose.add(value)
        elif len(value) >= MIN_SECRET_LENGTH or not is_data:  # A literal may show as a type.
            self._in_prose.add(*quoted)
        for piece in (value, *_PIECE.findall(value), *_WORD.findall(value)):
            if is_data and (piece is value or len(piece) >= MIN_PIECE_LENGTH):
                about.add(piece)
            if len(piece) >= MIN_QUOTED_LENGTH and _LETTERS_AND_DIGITS.match(piece):
                self._in_prose.add(piece)
                if is_data and len(piece) >= MIN_SECRET_LENGTH:
                    self._in_source.add(piece)


class _Values:
    """Values to mask where they stand between word boundaries. A file may have thousands."""

    def __init__(self) -> None:
        self._by_longest_word: dict[str, set[str]] = defaultdict(set)

    def add(self, *values: str) -> None:
        for value in values:
            self._by_longest_word[max(_WORD.findall(value), key=len, default="")].add(value)

    def mask(self, text: str, placeholder: Placeholders) -> str:
        index = self._by_longest_word
        words = index.keys() & _WORD.findall(text) if index else ()
        found = [value for word in words for value in index[word] if value in text]
        for value in sorted(found, key=lambda each: (-len(each), each)):
            inner = value.strip(QUOTES)
            pieces = re.split(rf"(?<!\w){re.escape(value)}(?!\w)", text)
            text = value.replace(inner, placeholder(inner)).join(pieces)
        return text


def _pattern(path: str) -> re.Pattern[str]:
    formats = (pattern for names, pattern in _FORMATS if is_named(path.lower(), names))
    return next(formats, _IN_CODE if is_code(path) else _IN_ANY_OTHER)


def _values(path: str, text: str) -> Iterator[str]:
    """In code, each form in which a server may quote a value, unless that names a symbol."""
    spans = list(_value_spans(path, text))
    if not is_code(path):
        yield from (text[start:end] for start, end in spans)
        return
    bounds = [0, *chain.from_iterable(spans), len(text)]
    pieces = [text[start:end] for start, end in pairwise(bounds)]
    symbols, joined = set(_WORD.findall(" ".join(pieces[::2]))), ""
    for value, after in zip(pieces[1::2], pieces[2::2], strict=True):
        inner = (each[each.lastindex or 0].strip(QUOTES) for each in _INNER.finditer(value))
        forms = [value, *inner]
        joined += value + after * after.isspace()
        if not (after.isspace() or _JOINED.fullmatch(after)):
            forms.append(_ESCAPE.sub(_as_in_a_type, joined))
            joined = ""
        yield from (each for each in forms if each not in symbols and is_a_value(each))


def _as_in_a_type(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2]:
        return chr(int(code, 16))
    return _RESPELLED.get(escape[0], escape[0])


def is_a_value(text: str) -> bool:
    return len(text) >= MIN_VALUE_LENGTH and not _NO_VALUE.fullmatch(text)


def _value_spans(path: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each line of each value stands, inside its quotes."""
    for match in _pattern(path).finditer(text):
        if match.lastindex:
            value = (quoted := match[match.lastindex]).strip(QUOTES)
            start = match.start(match.lastindex) + quoted.index(value)
            for line in _LINE.finditer(text, start, start + len(value)):
                if is_a_value(line[1]):
                    yield line.span(1)
