"""Code that looks like TypeScript's or JavaScript's, and that only another checker reads aright."""

import posixpath
import re

from ....replay.model.events import Json
from .runtimes import is_for_deno

# These are inputs to a framework's checker, though not to `tsc`.
COMPONENTS = (".vue", ".svelte", ".astro")

_OPENING_COMMENTS = re.compile(r"(?:\s|#!.*|//.*|/\*(?s:.*?)\*/)*+")
_FLOW_PRAGMA = re.compile(r"@(?:no)?flow(?![\w/-])")
_NO_MODULE = 2307


def exclusion(workspace: str, path: str, text: str) -> str | None:
    comments = _OPENING_COMMENTS.match(text)
    if not path.lower().endswith(("ts", ".tsx")) and comments and _FLOW_PRAGMA.search(comments[0]):
        return "it is written for Flow, whose types TypeScript cannot read"
    if is_for_deno(workspace, posixpath.dirname(path)):
        return "it is in a Deno project, which only Deno judges"
    return None


def unresolved_components(diagnostics: list[Json]) -> list[str]:
    """The suffixes of the components whose imports these diagnostics find fault with."""
    messages = [
        str(each.get("message"))
        for each in diagnostics
        if isinstance(each, dict) and each.get("code") == _NO_MODULE
    ]
    return [suffix for suffix in COMPONENTS if any(f"{suffix}'" in each for each in messages)]
