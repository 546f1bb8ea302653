"""Which lines of which files a result points at, whatever its shape."""

from collections import defaultdict
from typing import Any


def cited_lines(result: Any, uri: str) -> dict[str, set[int]]:
    """The lines that a result cites, from 1, by URI. `uri` is the request's document."""
    cited: dict[str, set[int]] = defaultdict(set)
    stack = [(result, uri)]
    while stack:
        value, within = stack.pop()
        if type(value) is list:
            stack += [(item, within) for item in value]
        elif type(value) is dict:
            owner = value.get("from") or value.get("textDocument") or value
            named = owner.get("targetUri") or owner.get("uri") if type(owner) is dict else None
            within = named if type(named) is str else within
            # The value itself may be a range; most ranges are taken here, without a visit.
            for key, item in (("", value),) if "start" in value else value.items():
                if type(item) is dict and "start" in item:
                    _add_range(cited[within], item)
                elif type(item) in (dict, list) and key != "data":
                    stack.append((item, key if key.startswith("file:") else within))
    return cited


def _add_range(lines: set[int], span: dict[str, Any]) -> None:
    try:
        lines.add(span["start"]["line"] + 1)
        lines.add(span["end"]["line"] + 1)
    except (KeyError, TypeError):
        return  # Whoever reads the result reports its shape.
