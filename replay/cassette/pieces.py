"""The pieces of a patch, and the terse way in which a long cassette writes them."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ..model.events import Json
from ..protocol.framing import MAX_FRAME_BYTES
from .path_masking import WORKSPACE
from .placeholders import WITHHELD

_Number = Annotated[int, Meta(ge=1)]
_WITHHELD_LINE = f"{WITHHELD}\n"
_WITHHELD_RUN = re.compile(f"((?:{_WITHHELD_LINE}){{2,}})")
_PLACE_OR_ID = re.compile(r'([{,]"(?:(?:end_)?(?:line|character)|offset|id)":)(\d+)(?=[,}])')
# JSON never has it unescaped.
_BLANK = "\0"


class Piece(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Adds something new, or keeps the base's units from one to another, with their lines moved."""

    keep: tuple[_Number, _Number] | None = None
    shift: int = 0
    add: str | list[Any] | Json = ""
    times: _Number = 1


class _Problem(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Adds a diagnostic, and gives it a number.

    It may have the message of the problem that it `says`, with the paths in that made `relative`.
    """

    problem: int
    add: Json
    says: int = 0
    relative: bool = False


class _Again(Struct, forbid_unknown_fields=True):
    """Adds diagnostics. A row is a problem's number, and then its places and id this time."""

    again: list[Annotated[list[int], Meta(min_length=1)]]


class Notation:
    """Either writes or reads the patches of one cassette, in order."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._sayers: dict[str, tuple[int, bool]] = {}
        # By number: its JSON around the places and the id, and its message.
        self._problems: dict[int, tuple[list[str], str]] = {}

    def terse(self, patch: list[Piece]) -> list[object]:
        return [each for piece in patch for each in self._terse(piece)]

    def read(self, patch: object) -> Iterator[Piece]:
        """Takes a patch that is terse or not. Raises `ValueError` for a damaged one."""
        for each in msgspec.convert(patch, list[Any]):
            match each:
                case str():
                    yield Piece(add=each)
                case int():
                    yield Piece(add=_WITHHELD_LINE, times=msgspec.convert(each, _Number))
                case list():
                    yield msgspec.convert({"keep": each}, Piece)
                case {"problem": _}:
                    yield Piece(add=[self._new(msgspec.convert(each, _Problem))])
                case {"again": _}:
                    yield Piece(add=self._repeated(msgspec.convert(each, _Again).again))
                case _:
                    yield msgspec.convert(each, Piece)

    def _terse(self, piece: Piece) -> Iterator[object]:
        match piece:
            case Piece(keep=tuple(run), shift=0):
                yield run
            case Piece(add=text, times=times) if text == _WITHHELD_LINE:
                yield times
            case Piece(keep=None, add=str(text), times=1):
                parts = enumerate(_WITHHELD_RUN.split(text))
                yield from (part.count("\n") if n % 2 else part for n, part in parts if part)
            case Piece(add=list(items), times=1) if all(map(_message_key, items)):
                for kind, (*group,) in groupby(map(self._row, items), type):
                    yield from [{"again": group}] if kind is list else group
            case _:
                yield piece

    def _row(self, item: Json) -> list[int] | _Problem:
        around, numbers = _taken_apart(item)
        if number := self._numbers.get(shape := _BLANK.join(around)):
            return [number, *numbers]
        number = self._numbers[shape] = len(self._numbers) + 1
        if (message := item[key := _message_key(item)]) in self._sayers:
            return _Problem(number, item | {key: ""}, *self._sayers[message])
        self._sayers |= {_relative(message): (number, True), message: (number, False)}
        return _Problem(number, item)

    def _new(self, given: _Problem) -> Json:
        if not (key := _message_key(item := given.add)):
            raise ValueError("its problem has no message")
        if given.says:
            said = self._known(given.says)[1]
            item[key] = _relative(said) if given.relative else said
        self._problems[given.problem] = _taken_apart(item)[0], item[key]
        return item

    def _repeated(self, rows: list[list[int]]) -> list[Any]:
        if sum(sum(map(len, self._known(row[0])[0])) for row in rows) > MAX_FRAME_BYTES:
            raise ValueError("its patch comes to over 64 MiB")
        items = []
        for number, *numbers in rows:
            around = self._known(number)[0]
            if len(numbers) != len(around) - 1:
                raise ValueError(f"its row does not fit problem {number}")
            filled = chain.from_iterable(zip(around, [*map(str, numbers), ""], strict=True))
            items.append(msgspec.json.decode("".join(filled)))
        return items

    def _known(self, number: int) -> tuple[list[str], str]:
        if number not in self._problems:
            raise ValueError(f"no earlier line has problem {number}")
        return self._problems[number]


def _message_key(item: object) -> str:
    """Where a diagnostic has its message; tsserver has another name for that."""
    match item:
        case {"message": str()}:
            return "message"
        case {"text": str(), "category": _}:
            return "text"
    return ""


def _relative(message: str) -> str:
    return message.replace(f"{WORKSPACE}/", "")


def _taken_apart(item: Json) -> tuple[list[str], list[int]]:
    """The JSON around a diagnostic's places and id, and those numbers."""
    parts = _PLACE_OR_ID.split(msgspec.json.encode(item).decode())
    around = [*map(str.__add__, parts[:-1:3], parts[1::3]), parts[-1]]
    return around, [*map(int, parts[2::3])]
