"""Diagnostics out of the kinds of message that carry them."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any

from msgspec import ValidationError

from ..model.diagnostic import ERROR, HINT, INFO, SEVERITY_NAMES, WARNING, Diagnostic
from ..model.events import Encoding, Json, server_name
from .positions import needs_converting, split_lines, to_character
from .separators import discounting, separators
from .shapes import Position, WireDiagnostic, read_all

_TSSERVER_SEVERITIES = {"error": ERROR, "warning": WARNING, "message": INFO, "suggestion": HINT}
_PARSE_ERROR = re.compile(r"ParseError: (\d+):(\d+): error: (.*)\s+at \S+ktfmt\.format\.Parser\.")


def carried_by(message: Json) -> list[Json]:
    """The LSP diagnostics in a push, a pull's reply, a tsserver reply or a refusal to parse.

    Raises `ValidationError` for anything else: an unreadable answer is not a clean one.
    """
    match message:
        case {"params": {"diagnostics": list(items)}} | {"result": {"items": list(items)}}:
            return items
        case {"result": {"items": None}}:  # How Go spells an empty list.
            return []
        case {"result": {"success": True, "body": list(items)}}:
            return [_from_tsserver(item) for item in items]
    if error := parse_error(message):
        return [error]
    raise ValidationError("it holds no list of diagnostics")


def parse_error(message: Json) -> Json | None:
    """The syntax error for which kotlin-language-server has refused to format a file."""
    match message:
        case {"error": {"data": str(trace)}} if found := _PARSE_ERROR.search(trace):
            place = {"line": int(found[1]) - 1, "character": max(0, int(found[2]) - 1)}
            return {"range": {"start": place, "end": place}, "severity": ERROR, "message": found[3]}
    return None


def read_diagnostics(
    messages: list[Json], text: str, encoding: Encoding, root: str, server: str
) -> list[Diagnostic]:
    """The diagnostics that the messages carry, each once, in order of position."""
    lines = split_lines(text) if needs_converting(text, encoding) else []
    root_prefix = root.rstrip("/") + "/" if root != "/" else "\0"

    def column(position: Position) -> int:
        if position.line < len(lines):
            return to_character(lines[position.line], position.character, encoding)
        return position.character + 1

    found: dict[Diagnostic, None] = {}
    for message in messages:
        # A server that answers twice over (rust-analyzer, then cargo) repeats itself in new words.
        said_before = {(known.line, known.severity) for known in found}
        items = read_all(carried_by(message), WireDiagnostic)
        is_tsserver = isinstance(result := message.get("result"), dict) and "body" in result
        breaks = separators(text) if items and is_tsserver else []
        for item in items:
            start, end = discounting(breaks, item.range.start), discounting(breaks, item.range.end)
            words = item.message.get("value") if isinstance(item.message, dict) else item.message
            diagnostic = Diagnostic(
                start.line + 1,
                column(start),
                end.line + 1,
                column(end),
                item.severity if item.severity in SEVERITY_NAMES else ERROR,
                item.source or server_name(server),
                "" if item.code is None else str(item.code),
                str(words or "").replace(root_prefix, ""),
            )
            if "params" not in message or (diagnostic.line, diagnostic.severity) not in said_before:
                found[diagnostic] = None
    return sorted(found, key=lambda diagnostic: (diagnostic.line, diagnostic.character))


def is_false_alarm(diagnostic: Diagnostic, patterns: list[str]) -> bool:
    severity = SEVERITY_NAMES[diagnostic.severity]
    return any(fnmatchcase(f"{severity}: {diagnostic.message}", each) for each in patterns)


def is_halted(diagnostics: Iterable[Diagnostic], halting: Collection[str]) -> bool:
    """Whether there are errors, and only of the kinds at which the server stops looking."""
    errors = {f"{d.source} {d.code}".strip() for d in diagnostics if d.severity == ERROR}
    return bool(errors) and errors.issubset(halting)


def _from_tsserver(item: Any) -> Json:
    match item:
        case {
            "start": {"line": int(line), "offset": int(offset)},
            "end": {"line": int(end_line), "offset": int(end_offset)},
        }:
            return {
                "range": {
                    "start": {"line": line - 1, "character": offset - 1},
                    "end": {"line": end_line - 1, "character": end_offset - 1},
                },
                "severity": _TSSERVER_SEVERITIES.get(item.get("category"), ERROR),
                "source": item.get("source") or "typescript",
                "code": item.get("code"),
                "message": item.get("text"),
            }
    raise ValidationError("a tsserver diagnostic has no position")
