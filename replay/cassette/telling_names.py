"""Finding the values that a text gives to names such as `password`, however it writes them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Flag, auto
from functools import cache, lru_cache
from re import Pattern
from typing import NamedTuple

from ..model.file_names import is_code


class Dialect(Flag):
    """What kind of text it is, which decides whether a word with no quotes can be a value."""

    CODE = auto()
    # What a server says of code, and the strings and comments in code.
    PROSE = auto()
    # Shell scripts, logs and unknown files.
    TEXT = auto()
    SETTINGS = auto()


class Given(NamedTuple):
    """Where a name and its value begin, and where the value ends."""

    name: int
    start: int
    end: int


class _Form(NamedTuple):
    """`after` follows the name, and its last group is the value. `before` ends at the name.

    `more` follows a value, and finds a further one.
    """

    dialects: Dialect
    after: str
    before: str = ""
    more: str = "(?!)"


STRING = (
    r'''"""(?:[^\\]|\\.)*?"""|\'\'\'(?:[^\\]|\\.)*?\'\'\''''
    r"|`(?:\$\{(?:[^`{}]|`[^`]*+`)*+\}|[^`\\]|\\.)*+`"
    r"""|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
)

_SETTINGS_FILE = re.compile(
    r"(?i)(\.(ya?ml|toml|ini|cfg|cnf|conf|properties|env|npmrc)|\.env\.\w+)$"
)
_STEMS = ("pass", "pw", "secret", "token", "key", "cred", "auth")
_KEYS = "api|access|private|secret|license|signing|encryption|master|account|auth|client|app|jwt"
_STAGE = r"(_(prod|production|dev|test|staging|old|new))?_?\d*$"
# For a name in snake case, what its value must look like. The first row that fits the name counts.
_NAMES = (
    (r"(^|_)(old)?pwd?$", r"[^/.~].{2,}"),
    (rf"(passw(or)?d|pass_?phrase|secret|({_KEYS})_?key|secret_key_base){_STAGE}", r".{3,}"),
    (r"(passwords|api_?keys)$", r"\S{3,}"),
    (r"(^|db|sql|pg|redis|smtp|mail|ftp|ssh|admin|root|user|auth|require)_?pass$", r".{3,}"),
    (rf"token{_STAGE}", r"\S{6,}"),
    (r"passw|secret|token|credential|_pass$", r"(?!.*://)(?=.*[\d!#@])(?=.*[A-Za-z])\S{8,}"),
    (r"key|auth|cred", r"(?=(?:.*?\d[A-Za-z]){3})[\w+/=.-]{16,}"),
)
_NO_VALUE = re.compile(
    r"(?i:true|false|yes|off|null|none|nil|undefined|required|optional"
    r"|str|string|bytes|int|number|bool|boolean|object|any|unknown)"
    # A reference to a value that is elsewhere.
    r"|.*(\$\{|\{\{|\$\().*|\$[A-Za-z_]+|\$[A-Z_\d]+|\{\w*\}|<.*>|%(\(\w+\))?\w|%\w+%|\*+"
    # The code between two strings, as in `"password=" + given + "&"`.
    r"|[,)\]].*|[+.%]\s.*|[+.].*[+.]|(and|or|if|in) .*"
)

_QUOTED = (
    r'''(?:[bruL@$]|r#|f(?!.*\{))?(?:"""\s*([^\0]{1,2000}?)\s*"""|\'\'\'\s*([^\0]{1,2000}?)\s*\'\'\''''
    r"""|\\"(.{1,2000}?)\\"|"((?:[^"\\\n]|\\.)++)"|'((?:[^'\\\n]|\\.|'')++)'|`([^`\n]++)`)"""
)
_CLOSED = r"""(?:\\?["'])?\]?"""
_TYPE = r"(?:\??: ?[\w&|?.'\[\]<> ]{1,40}?| string|\[\d*\])?"
_IS = rf"{_CLOSED}{_TYPE}[ \t]{{0,40}}(?:[:?|]{{0,2}}=>?|:)"
_NO_DOCSTRING = r"""(?!(?<=:)\s*\n\s*["']{3})"""
_LOOKUP = (
    r"(?i:get|env|fetch|lookup|default|config|setting|option|argument|var|string|set)"
    r"\w*(?:<[\w |]+>)?[(!]+"
)
_WRAPPED = r"(?:\(\s*|(?:Secret\w*(?:::\w+)?|String::from|Some|Field|\[\]byte|Buffer\.from)\(\s*)*"
_OR = r"\s*(?:\|\||\?\?|\?:|or\b|\.(?:unwrap_or\w*|orElse)\((?:\|\w*\|)?|(?<=\)) \{)\s*"
# Up to a space, a quote, or a mark that begins the next setting.
_BARE = r"""(?![=>{\[(])((?:[^\s"'`;&,)\\]|[;&](?![\w ]+=|[\s"'`&]|$)|[,)](?=\w)|\\[^\s"nr])++)"""
_NOT_CODE = r"(?![\w.]+[(\[<]|(?:self|this|\w*(?:settings|config|env|user|args|var))\.\w)"
_TO_THE_END = r"""(?:&\S+ +|!!\w+ +)?(?!["'{\[|>*&#]|!\w+ )(\S.*?)(?=[ \t]+#|\s*$)(?:[ \t]+#.*)?"""
_AT_THE_START = r"""^[ \t#-]*(?:export |ENV |ARG )?["']?"""
_ITEM = rf"\s*\n[ \t]*- +(?!.*: )(?:{_QUOTED}|{_TO_THE_END})"
_CALLS = r"\w(?:[\w.]|\s+(?=\.)|\([^()]{0,80}\)){0,200}?"

_ANY = ~Dialect(0)
_FREE = ~Dialect.CODE
_FORMS = (
    _Form(_ANY, rf"{_IS}{_NO_DOCSTRING}\s*{_WRAPPED}(?:default=)?{_QUOTED}"),
    _Form(_ANY, rf"=\{{{_QUOTED}\}}"),
    # The first, or the last, of several names that are assigned at once.
    _Form(Dialect.CODE, rf"(?:, \w+){{1,8}} = \(?{_QUOTED}", r"^[ \t]*"),
    _Form(Dialect.CODE, rf" = \(?(?:[^,(\n]{{1,200}}, ){{1,8}}{_QUOTED}\)?\s*$", r"\w, "),
    # Strings that are joined, and lists.
    _Form(Dialect.CODE, rf"{_IS}\s*\(\s*{_QUOTED}", more=rf"[\s+]*{_QUOTED}"),
    _Form(Dialect.CODE, rf"{_IS}\s*{_QUOTED}(?=\s*\+)", more=rf"\s*\+\s*{_QUOTED}"),
    _Form(_ANY, rf"(?<=[sS]){_IS}\s*[\[(]\s*{_QUOTED}", more=rf"\s*,\s*{_QUOTED}"),
    _Form(Dialect.SETTINGS, rf"(?<=[sS]):{_ITEM}", more=_ITEM),
    _Form(_ANY, rf"{_CLOSED} *[=!]==? *(?=\S*\d){_QUOTED}"),
    _Form(_ANY, rf"{_IS} *(\d{{4,}})\b"),
    # The default of a lookup: by the name that is looked up, or the one that gets the result.
    _Form(_ANY, rf"""["']\s*,\s*{_QUOTED}""", rf"""{_LOOKUP}\s*["']"""),
    _Form(
        _ANY,
        rf"""["'][^()]{{0,200}}?\b(?:default|fallback)\w* *[=:] *{_QUOTED}""",
        r"\(\s*(?:\w+=)?.-*",
    ),
    _Form(_ANY, rf'" \{{[^{{}}]{{0,400}}?\bdefault *= *{_QUOTED}', 'variable "'),
    _Form(_ANY, rf"{_IS}\s*{_CALLS}(?:\.default\(|\(\{{\s*default: *){_QUOTED}"),
    _Form(_ANY, rf'"\), *{_QUOTED}', r'\.Or\([\w.]+\("'),
    _Form(Dialect.CODE, rf"{_IS}[^\n,;]{{1,200}}? else {_QUOTED}"),
    _Form(_ANY, rf"{_IS}\s*[\w.:]*?{_LOOKUP}[^(),]{{1,80}},\s*(?:\w+ ?= ?)?{_QUOTED}"),
    _Form(_ANY, rf"""{_CLOSED}\)?(?:{_IS}\s*[\w.:\[\]()"']{{1,200}}?)?{_OR}{_QUOTED}"""),
    _Form(_ANY, r"""(?::[-=]?|=)["']?([^\s}"'$?+][^}"'\n]*)["']?\}""", r"\$\{"),
    _Form(_FREE, rf"""{_IS} *["']?\$\{{[\w.]+(?::[-=]?|[-=])["']?([^\s}}"'$?+][^}}"'\n]*)"""),
    # A setter, a macro, SQL, XML, a pair of name and value, and a flag.
    _Form(_ANY, rf"(?<=[a-z])\({_QUOTED}\)", r"\.(?=set|with)"),
    _Form(_ANY, rf"[ \t]+{_QUOTED}", r"(?:#define |(?= PASSWORD) |ENV |--)"),
    _Form(_ANY, r">\s*([^<\n]+?)\s*</", "<"),
    _Form(
        _ANY,
        rf"""["']?,?\s+["']?value["']? *[:=] *(?:{_QUOTED}|(?<=: ){_TO_THE_END})""",
        r"""(?i:name|key)["']? *[:=] *["']?""",
    ),
    _Form(_ANY, rf"""["'], *(?!.-){_QUOTED}""", r"""["']--"""),
    _Form(_FREE, rf" (?!-){_BARE}", r"(?<![\w-])(?:--|ENV )"),
    _Form(_FREE, rf" (?:{_QUOTED}|{_BARE})", r"^[ \t]*(?:set (?:-\w+ )+|setenv )"),
    # With no quotes.
    _Form(Dialect.SETTINGS, rf"""["']?[ \t]*(?:=|:[ \t])[ \t]*{_TO_THE_END}""", _AT_THE_START),
    _Form(Dialect.SETTINGS, r""": +(?!["'{\[*&!$])([^,}\n]+)[,}]""", r"[{,] *"),
    _Form(Dialect.SETTINGS, r"[ \t]+([^\s=:\"']\S*)\s*$", r"^[ \t]*"),
    _Form(Dialect.SETTINGS, r":[ \t]*[|>][-+\d]*\s*\n([ \t]+)(\S.*(?:\n\1.*)*)"),
    _Form(Dialect.SETTINGS, rf":\s*\n[ \t]+(?!.*:(?:\s|$)|- ){_TO_THE_END}"),
    _Form(_FREE, r"""=\{?([^;"'\n{}]+)\}?(?=[;"'])""", r"; ?"),
    _Form(_FREE, rf"={_NOT_CODE}{_BARE}"),
    _Form(
        _FREE, rf"(?:: | = )(?![*!])(?=\S*[\d!@#%^])(?!\w*(?:8|16|32|64)[A-Z]){_NOT_CODE}{_BARE}"
    ),
    _Form(
        Dialect.TEXT | Dialect.SETTINGS,
        rf"(?:: +| += +| *[?:]= *)(?![*!]){_NOT_CODE}{_BARE}(?=\s*$|, | *\}})",
    ),
)

_NAME_BEGUN = re.compile(r"\w[\w.-]{0,80}")
_NAME_ENDED = re.compile(r"\w{0,80}(?:-\w{1,40}){0,8}")
_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|[.-]")
_STRING_OR_COMMENT = re.compile(rf"{STRING}|(?://|#)[^\n]*|/\*.*?\*/", re.DOTALL)
_CHOICE = re.compile(r"""\?\s*["']?\Z""")
_LINE = re.compile(r"\S(?:.*\S)?")
_LOOK_BACK, _LOOK_AHEAD = 80, 20_000


def dialect_of(path: str) -> Dialect:
    if is_code(path):
        return Dialect.CODE
    return Dialect.SETTINGS if _SETTINGS_FILE.search(path) else Dialect.TEXT


def is_given_secret(name: str, value: str) -> bool:
    """Whether a name tells that this value of it is a secret."""
    shape = _value_shape(name)
    return bool(shape and shape.fullmatch(value) and not _NO_VALUE.fullmatch(value))


def given_secrets(text: str, dialect: Dialect) -> Iterator[Given]:
    """Where a text gives values to telling names. One of several lines comes line by line."""

    @cache
    def prose_bounds() -> list[int]:
        return [at for match in _STRING_OR_COMMENT.finditer(text) for at in match.span()]

    reached = 0
    for name, end in _names(text):
        is_prose = dialect is Dialect.CODE and bisect_right(prose_bounds(), name) % 2
        spans = _values(text, name, end, Dialect.PROSE if is_prose else dialect)
        for start, stop in spans if end > reached else ():
            if is_given_secret(text[name:end], text[start:stop]):
                reached = max(reached, stop)
                yield Given(name, start, stop)


def _names(text: str) -> list[tuple[int, int]]:
    """Where each telling name stands. A search for a plain stem is far quicker than a pattern."""
    lowered, found = text.replace("İ", "I").lower(), set()
    for stem in _STEMS:
        at = lowered.find(stem)
        while at >= 0:
            begun = _NAME_BEGUN.match(text[max(at - _LOOK_BACK, 0) : at + 1][::-1])
            ended = _NAME_ENDED.match(text, at)
            assert begun and ended
            start, end = at + 1 - len(begun[0].rstrip(".-")), ended.end()
            if _value_shape(text[start:end]):
                found.add((start, end))
            at = lowered.find(stem, end)
    return sorted(found)


def _values(text: str, start: int, end: int, dialect: Dialect) -> Iterator[tuple[int, int]]:
    """Where each value stands that some form gives to a name."""
    earliest = max(start - _LOOK_BACK, 0)
    if text.startswith((" :", '" :', "' :"), end) and _CHOICE.search(text, earliest, start):
        return  # One of two choices, as in `hidden ? "password" : "text"`.
    for after, before, more in _compiled(dialect):
        is_due = before is None or before.search(text, earliest, end)
        match = after.match(text, end, end + _LOOK_AHEAD) if is_due else None
        while match:
            yield from (
                line.span() for line in _LINE.finditer(text, *match.span(match.lastindex or 0))
            )
            match = more.match(text, match.end(), end + _LOOK_AHEAD)


@cache
def _compiled(dialect: Dialect) -> list[tuple[Pattern[str], Pattern[str] | None, Pattern[str]]]:
    return [
        (
            re.compile(f"(?m){after}"),
            re.compile(rf"(?m){before}[\w.-]*+\Z") if before else None,
            re.compile(f"(?m){more}"),
        )
        for dialects, after, before, more in _FORMS
        if dialect in dialects
    ]


@lru_cache(4096)
def _value_shape(name: str) -> Pattern[str] | None:
    snake = _WORD_BREAK.sub("_", name).lower()
    return next((re.compile(value) for names, value in _NAMES if re.search(names, snake)), None)
