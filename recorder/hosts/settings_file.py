"""Changing a host's settings file while keeping all that is not ours."""

import re
from collections.abc import Callable, MutableMapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from ...replay.errors import LsptapeError
from . import json_text
from .json_text import Dialect

Table = MutableMapping[str, Any]

_BOM = "\ufeff"
_MARK = "set by lsptape"


class SettingsFile:
    """A file's text `before` and `after` a change. Either is None where there is no file."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path = path
        self._dialect = dialect
        self.before: str | None = None
        try:
            self.before = path.read_bytes().decode()
        except FileNotFoundError:
            pass
        except (OSError, UnicodeDecodeError) as error:
            raise self._refusal(error) from None
        self.after = self.before

    def edit(self, change: Callable[[Table], None]) -> None:
        """Applies `change`. A file that means the same keeps its bytes; an empty one is removed."""
        whole = self.after or ""
        text = whole.removeprefix(_BOM)
        is_toml = self.path.suffix == ".toml"
        parse: Callable[[str], Any] = (
            tomlkit.parse if is_toml else partial(json_text.parse, dialect=self._dialect)
        )
        try:
            document = parse(text)
            change(document)
            if document == parse(text):
                return
            written = tomlkit.dumps(document) if is_toml else json_text.rewrite(text, document)
            if parse(written) != document:  # A table put amid dotted keys takes in those below it.
                raise ValueError("an entry cannot be added without disturbing others")
        except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            raise self._refusal(error) from None
        newline = "\r\n" if "\r\n" in text else "\n"
        written = re.sub(r"\r?\n", newline, written.rstrip() + "\n")
        is_empty = written.strip() in ("", "{}") and not self.path.is_symlink()
        self.after = None if is_empty else whole.removesuffix(text) + written

    def _refusal(self, error: Exception) -> LsptapeError:
        return LsptapeError(f"cannot use {self.path}: {error}; nothing was changed")


def put(table: Table, keys: Sequence[str], value: Any) -> None:
    """Sets a nested value. An empty one is removed, with the tables that held nothing else."""
    key, *rest = keys
    if rest:
        inner = get(table, [key], dict)
        was_empty = not inner
        put(inner, rest, value)
        if was_empty == (not inner):  # It is changed in place, or had nothing to lose.
            return
        value = inner
    if value:
        table[key] = value
    else:
        table.pop(key, None)


def put_default(toml: Table, key: str, value: int, remove: bool) -> None:
    """Adds or removes a setting that a comment marks as ours, never the user's own."""
    if remove and toml.get(key) == value and _MARK in toml[key].trivia.comment:
        del toml[key]
    elif not remove and key not in toml:
        toml[key] = tomlkit.item(value).comment(_MARK)


def get(table: Table, keys: Sequence[str], kind: type) -> Any:
    """The nested value, which must be of this kind; an empty one if there is none."""
    key, *rest = keys
    expected: Any = dict if rest else kind
    value: Any = table.get(key, expected())
    if not isinstance(value, expected):
        raise ValueError(f"{key!r} must be {'a list' if expected is list else 'an object'}")
    return get(value, rest, kind) if rest else value
