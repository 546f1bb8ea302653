"""An answer without what may differ between two runs of one server."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import cache
from typing import Any

from ....replay.errors import UsageError
from ....replay.testing.matching import fingerprint
from .changes import Unordered, identity

VOLATILE = [
    "resultId",
    "initialize:serverInfo",
    "initialize:capabilities.*.id",
    # tsserver's own envelope, which typescript-language-server passes on.
    *(f"workspace/executeCommand:result.{n}" for n in ("seq", "request_seq", "performanceData")),
]
# Lists whose order has no meaning.
_UNORDERED = [
    "diagnostics",
    "relatedInformation",
    "fromRanges",
    "initialize:commands",
    "initialize:codeActionKinds",
    "initialize:*riggerCharacters",
    "*/diagnostic:items",
    "textDocument/completion:result.items",
    *(
        f"{method}:result"
        for method in (
            "*Hierarchy/*",
            "workspace/symbol",
            "textDocument/codeLens",
            "textDocument/completion",
            "textDocument/documentHighlight",
            "textDocument/documentLink",
            "textDocument/foldingRange",
            "textDocument/implementation",
            "textDocument/references",
        )
    ),
]
# In the result of a command, or of a server's own method, `data` is a field like any other.
_HAS_ITEMS = re.compile(r"^textDocument/|^workspace/(?!executeCommand)|Hierarchy/|/resolve")
_INDEX = re.compile(r"\[[\d*]*]")


class Volatile:
    """Each of `ignored` is FIELD, METHOD:FIELD or METHOD. A field is the end of a dotted path."""

    def __init__(self, ignored: Iterable[str]) -> None:
        self._is_ignored = _matcher([*VOLATILE, *ignored])
        self._is_unordered = _matcher(_UNORDERED)

    def removed(self, method: str, answer: Any, spell: Callable[[str], str]) -> Any:
        """An answer without its volatile fields, and with its unordered lists sorted.

        `spell` rewrites each string. A field that is null counts as absent.
        """

        def plain(value: Any, field: str) -> Any:
            if isinstance(value, str):
                return spell(value)
            if isinstance(value, list):
                items = [plain(item, field) for item in value]
                is_unordered = self._is_unordered(method, field)
                return Unordered(sorted(items, key=_order)) if is_unordered else items
            if not isinstance(value, dict):
                return value
            fields = {
                spell(name): plain(item, f"{field}.{name}")
                for name, item in value.items()
                if item is not None
                and not self._is_ignored(method, f"{field}.{name}")
                and not (name == "data" and _is_opaque(method, value, field))
            }
            if isinstance(edits := fields.get("documentChanges"), list):
                fields["documentChanges"] = _by_file(edits)
            return fields

        return plain(answer, "")


def _matcher(patterns: Iterable[str]) -> Callable[[str, str], bool]:
    expressions = []
    for pattern in patterns:
        method, colon, field = _INDEX.sub("", pattern).rpartition(":")
        if not field:
            raise UsageError(f"{pattern!r} names no field or method to ignore")
        expressions.append(translate(f"{method or '*'}:*.{field}"))
        if not colon and ("/" in field or field in ("initialize", "shutdown")):
            expressions.append(translate(f"{field}:*"))
    matches = re.compile("|".join(expressions)).match
    return cache(lambda method, field: bool(matches(f"{method}:{field}")))


def _is_opaque(method: str, value: Any, field: str) -> bool:
    """Whether its `data` is opaque, as a diagnostic's or a completion's is."""
    if field.startswith(".result") and not _HAS_ITEMS.search(method):
        return False
    return any(identity(value)) or field.endswith(".itemDefaults")


def _order(item: Any) -> tuple[int, bytes]:
    """By line, for the reader's sake."""
    match item:
        case {"range": {"start": {"line": int(line)}}}:
            return line, fingerprint(item)
    return 0, fingerprint(item)


def _by_file(edits: list[Any]) -> list[Any]:
    """The order of files matters only where some are created, renamed or deleted."""
    if all(isinstance(edit, dict) and "textDocument" in edit for edit in edits):
        return sorted(edits, key=lambda edit: fingerprint(edit["textDocument"]))
    return edits
