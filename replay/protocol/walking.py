"""Which lines of which files a result points at, whatever its shape."""

from typing import Any


def cited_lines(result: Any, uri: str) -> dict[str, set[int]]:
    """By URI, counting from 1. `uri` is that of the request's own document."""
    cited: dict[str, set[int]] = {}
    stack = [(result, uri)]
    while stack:
        value, within = stack.pop()
        if isinstance(value, list):
            stack += [(item, within) for item in value]
        elif isinstance(value, dict):
            if isinstance(line := value.get("line"), int):
                cited.setdefault(within, set()).add(line + 1)
                continue
            owner = value.get("from") or value.get("textDocument") or value
            named = owner.get("targetUri") or owner.get("uri") if isinstance(owner, dict) else None
            within = named if isinstance(named, str) else within
            stack += [
                (item, key if key.startswith("file:") else within)
                for key, item in value.items()
                if isinstance(item, (dict, list)) and key != "data"
            ]
    return cited
