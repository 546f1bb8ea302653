"""The requests that search a whole project, and what a file must have to be in their answers."""

import os
import re

from ..protocol import sync
from .exchanges import ClientState, Exchange
from .matching import read_plain_text

_BY_NAME = re.compile(r"/(?:references|implementation|rename|codeAction|prepare\w+Hierarchy)$")
# Shorter than this, a word that is being completed would be found in every file.
_MIN_PREFIX = 3


def search_pattern(request: Exchange, client: ClientState) -> re.Pattern[str] | None:
    """What a file must hold to be in a search's answer; None if the request is no search."""
    match request.method, request.message.get("params"):
        case "workspace/symbol", {"query": str(query)}:  # A word with these letters, in order.
            letters = re.findall(r"\w", query)
            return re.compile(r"(?i)\b" + "".join(rf"[^\W{c}]*+{c}" for c in letters))
        case "workspace/diagnostic" | "workspace/willRenameFiles", _:
            return re.compile("")
        case "textDocument/completion", {"position": position}:
            typed, _ = _word_at(client, request.path or "", position)
            return re.compile(rf"(?i)\b{typed}") if len(typed) >= _MIN_PREFIX else None
        case name, {"position": position} | {"range": {"start": position}} if _BY_NAME.search(name):
            word = "".join(_word_at(client, request.path or "", position))
            # A pattern that starts with a literal is found far sooner.
            return re.compile(rf"{word}(?<!\w{word})\b") if word else None
        case method, {"item": {"name": str(name)}} if "Hierarchy/" in method:
            return re.compile(re.escape(name))
    return None


def _word_at(client: ClientState, path: str, position: object) -> tuple[str, str]:
    """The parts of a word before and after a position in it."""
    if (text := client.texts.get(path)) is None:
        text = read_plain_text(os.path.join(client.paths.root, path)) or ""
    at = sync.offset(text, position, client.encoding)
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return re.split(r"\W", line)[-1], re.split(r"\W", text[at:], maxsplit=1)[0]
