"""Writes an event of a long cassette as what sets it apart from an earlier one: its form.

Lines go in and come out, so that nothing else knows of forms. See docs/format.md.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from ..model.events import Json
from .patches import MARK, is_same

FORM, LIKE = "$form", "$like"
# How each line with one of those begins.
START = re.compile(rb'\s*\{\s*"\$')
MAX_FORM_BYTES = 2000
MAX_FORMS = 2000
_SOME_FOLDER = "…/"
# Events that differ in one of these have forms of their own.
_STEADY = ("kind", "method", "verdict", "reason", "server", "agent", "channel", "stage")

_Keys = tuple[str | int, ...]
_decode = msgspec.json.Decoder(Json).decode
_encode = msgspec.json.encode


class _Form(NamedTuple):
    name: str
    path: str | None
    values: list[Any]


class _Leaf(NamedTuple):
    """`holder[keys[-1]]` is a value with no fields of its own."""

    holder: dict[Any, Any]
    keys: _Keys


class _Paths:
    """A path is left out if it is the latest one, and is cut to its name if that was its latest."""

    def __init__(self) -> None:
        self.latest = ""
        self._by_name: dict[str, str] = {}

    def note(self, path: str) -> None:
        self.latest = self._by_name[_SOME_FOLDER + posixpath.basename(path)] = path

    def short(self, path: str) -> str:
        name = _SOME_FOLDER + posixpath.basename(path)
        return name if self._by_name.get(name) == path and len(name) < len(path) else path

    def whole(self, short: object) -> str:
        path = msgspec.convert(short, str)
        return self._by_name.get(path, path)


class FormWriter:
    def __init__(self) -> None:
        self._forms: dict[object, _Form] = {}
        self._labels = Counter[str]()
        self._paths = _Paths()

    def shortened(self, line: bytes) -> bytes:
        event = _decode(line)
        path, leaves = event.get("path"), _leaves(event)
        names = _names(layout := tuple(keys for _, keys in leaves))
        if len({LIKE, FORM, *names}) < len(names) + 2 or str(path).startswith(_SOME_FOLDER):
            return line
        values = [holder[keys[-1]] for holder, keys in leaves]
        key = layout, *map(event.get, _STEADY), *map(_word, values)
        if form := self._forms.get(key):
            fields = self._differences(form, path, zip(names, values, form.values, strict=True))
        elif len(line) <= MAX_FORM_BYTES and len(self._forms) < MAX_FORMS:
            form = self._forms[key] = _Form(self._new_name(event), path, values)
            fields = {FORM: form.name} | event
        else:
            return line
        if path:
            self._paths.note(path)
        return _encode(fields)

    def _differences(
        self, form: _Form, path: str | None, values: Iterable[tuple[str, Any, Any]]
    ) -> Json:
        """`values` are each leaf's name, its value, and the form's."""
        fields: Json = {LIKE: form.name}
        if path is not None and path != self._paths.latest:
            fields["path"] = self._paths.short(path)
        for name, value, usual in values:
            is_own_path = name == "path" and path is not None
            if not (is_own_path or is_same(_moved(usual, form.path, path), value)):
                fields[name] = value
        return fields

    def _new_name(self, event: Json) -> str:
        method = event.get("method", "").rpartition("/")[2].replace("#", "")
        label = event.get("verdict") or f"{event['kind']} {method}".strip()
        self._labels[label] += 1
        return label if self._labels[label] == 1 else f"{label} #{self._labels[label]}"


class FormReader:
    def __init__(self) -> None:
        self._forms: dict[str, bytes] = {}
        self._paths = _Paths()

    def restored(self, line: bytes) -> bytes:
        """Takes each line that begins with `START`. Raises `ValueError` for a damaged one."""
        fields = _decode(line)
        if FORM in fields:
            name, event = str(fields.pop(FORM)), fields
            self._forms[name] = line = _encode(event)
            if len(line) > MAX_FORM_BYTES:
                raise ValueError(f"its form is over {MAX_FORM_BYTES} bytes")
        else:
            line = _encode(event := self._filled(str(fields.pop(LIKE, "")), fields))
        if path := event.get("path"):
            self._paths.note(str(path))
        return line

    def _filled(self, form: str, given: Json) -> Json:
        if form not in self._forms:
            raise ValueError(f"no earlier line has the form {form!r}")
        leaves = _leaves(event := _decode(self._forms[form]))
        was = path = event.get("path")
        if "path" in event:
            given["path"] = path = self._paths.whole(given.get("path", self._paths.latest))
        names = _names(tuple(keys for _, keys in leaves))
        for name, (holder, (*_, key)) in zip(names, leaves, strict=True):
            holder[key] = given.pop(name) if name in given else _moved(holder[key], was, path)
        if given:
            raise ValueError(f"its form has no {next(iter(given))!r}")
        return event


def _leaves(holder: Json, above: _Keys = ()) -> list[_Leaf]:
    """In their order. The one object in a list has leaves too."""
    found = []
    for key, value in holder.items():
        inner = value[0] if type(value) is list and len(value) == 1 else value
        if type(inner) is dict and inner and MARK not in inner:
            found += _leaves(inner, (*above, key) if inner is value else (*above, key, 0))
        else:
            found.append(_Leaf(holder, (*above, key)))
    return found


@lru_cache(256)
def _names(layout: tuple[_Keys, ...]) -> list[str]:
    """Names each leaf by as few of its last keys as are free. The outermost choose first."""
    names: dict[_Keys, str] = {}
    taken: set[str] = set()
    for keys in sorted(layout, key=len):
        endings = [".".join(map(str, keys[first:])) for first in reversed(range(len(keys)))]
        names[keys] = next((name for name in endings if name not in taken), endings[0])
        taken.add(names[keys])
    return [names[keys] for keys in layout]


def _word(value: object) -> str | None:
    """The word of a patch that is just one, such as `same`."""
    return word if isinstance(value, dict) and isinstance(word := value.get(MARK), str) else None


def _moved(value: Any, was: object, path: object) -> Any:
    """A form's value for another file: a URI follows the path."""
    if was and isinstance(value, str) and value.endswith(f"/{was}"):
        return f"{value.removesuffix(str(was))}{path}"
    return value
