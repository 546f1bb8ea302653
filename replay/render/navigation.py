"""The output of each operation of the `lsp` tool that a server answers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lsptape.replay.model.events import Finished, Query
from lsptape.replay.model.settings import Rules
from lsptape.replay.protocol.shapes import CodeAction, HierarchyCall, Location, Symbol, read_all
from lsptape.replay.render.actions import render_actions
from lsptape.replay.render.hover import render_hover
from lsptape.replay.render.locations import Places
from lsptape.replay.render.text import one_line

SYMBOL_KINDS = (
    "Symbol", "File", "Module", "Namespace", "Package", "Class", "Method", "Property", "Field",
    "Constructor", "Enum", "Interface", "Function", "Variable", "Constant", "String", "Number",
    "Boolean", "Array", "Object", "Key", "Null", "EnumMember", "Struct", "Event", "Operator",
    "TypeParameter",
)  # fmt: skip
INDEXING_NOTE = "(The server was still indexing, so this may be partial.)"


class Found(NamedTuple):
    """One reply's result, and how to read its places."""

    result: Any
    places: Places


class Request(NamedTuple):
    query: Query
    found: list[Found]
    ignored: list[str]
    rules: Rules


def render_navigation(query: Query, found: list[Found], end: Finished, rules: Rules) -> str:
    render, nothing = _RENDERERS[query.operation]
    lines = render(Request(query, found, end.ignored, rules)) or [f"No {nothing} found."]
    return "\n".join([*lines, INDEXING_NOTE] if end.indexing else lines)


def _capped(rows: list[str], total: int, rules: Rules) -> list[str]:
    if total <= rules.max_rows:
        return rows
    return [*rows[: rules.max_rows], f"({rules.max_rows} of {total} shown)"]


def _kind(symbol: Symbol) -> str:
    return SYMBOL_KINDS[symbol.kind if 0 < symbol.kind < len(SYMBOL_KINDS) else 0]


def _name(symbol: Symbol) -> str:
    return one_line(symbol.name, 200)


def _item(symbol: Symbol, places: Places) -> str:
    return f"{_kind(symbol)} {_name(symbol)} ({places.place(*symbol.target)})"


def _locations(request: Request) -> list[str]:
    targets = {
        (places.path(uri), start.line, start.character): (places, uri, start)
        for result, places in request.found
        for uri, start in (location.target for location in read_all(result, Location))
    }
    ignored = set(request.ignored)
    kept = [key for key in targets if key[0] not in ignored]
    if not kept and request.query.operation == "goToDefinition":
        kept = list(targets)
    if request.query.operation == "findReferences":  # Servers list them in no stable order.
        kept.sort(key=lambda key: (key[0] != request.query.path, key))
    shown = (targets[key] for key in kept[: request.rules.max_rows])
    rows = [places.place(uri, start) for places, uri, start in shown]
    hidden = len(targets) - len(kept)
    note = [f"({hidden} in git-ignored files omitted)"] if hidden else []
    return _capped(rows, len(kept), request.rules) + note


def _hover(request: Request) -> list[str]:
    return [text for result, _ in request.found if (text := render_hover(result))]


def _hierarchy_items(request: Request) -> list[str]:
    return [
        _item(symbol, places)
        for result, places in request.found
        for symbol in read_all(result, Symbol)
    ]


def _calls(request: Request) -> list[str]:
    """The first reply is the prepare step's; one follows for each item that it gave."""
    prepared, places = request.found[0]
    rows = []
    for origin, (result, _) in zip(read_all(prepared, Symbol), request.found[1:], strict=False):
        for call in read_all(result, HierarchyCall):
            if other := call.caller or call.to:
                path = places.path((call.caller or origin).uri)
                starts = dict.fromkeys(span.start for span in call.from_ranges or [])
                sites = ", ".join(places.position(path, start) for start in starts)
                where = f", called at {one_line(path)}:{sites}" if sites else ""
                rows.append(f"{'←' if call.caller else '→'} {_item(other, places)}{where}")
    return _capped(rows, len(rows), request.rules)


def _outline(request: Request) -> list[str]:
    def rows(symbols: list[Symbol], places: Places, indent: str) -> Iterator[str]:
        for symbol in symbols:
            position = places.position(request.query.path or "", symbol.target[1])
            yield f"{indent}{_kind(symbol)} {_name(symbol)} ({position})"
            yield from rows(symbol.children or [], places, indent + "  ")

    return [
        row
        for result, places in request.found
        for row in rows(read_all(result, Symbol), places, "")
    ]


def _workspace_symbols(request: Request) -> list[str]:
    rows = dict.fromkeys(
        f"{_name(symbol)} ({_kind(symbol)}) — {places.place(*symbol.target)}"
        for result, places in request.found
        for symbol in read_all(result, Symbol)
    )
    return _capped(list(rows), len(rows), request.rules)


def _actions(request: Request) -> list[str]:
    """A reply is a list of actions, or one of them resolved, which replaces it."""
    actions: list[tuple[CodeAction, Places]] = []
    for result, places in request.found:
        for action in read_all(result, CodeAction):
            if isinstance(result, list):
                actions.append((action, places))
                continue
            lazy = (each for each, _ in actions if each.title == action.title and not each.edit)
            next(lazy, action).edit = action.edit
    return render_actions(actions, request.rules)


_RENDERERS: dict[str, tuple[Callable[[Request], list[str]], str]] = {
    "goToDefinition": (_locations, "definition"),
    "findReferences": (_locations, "references"),
    "goToImplementation": (_locations, "implementations"),
    "hover": (_hover, "hover information"),
    "prepareCallHierarchy": (_hierarchy_items, "callable"),
    "incomingCalls": (_calls, "incoming calls"),
    "outgoingCalls": (_calls, "outgoing calls"),
    "documentSymbol": (_outline, "symbols"),
    "workspaceSymbol": (_workspace_symbols, "symbols"),
    "codeAction": (_actions, "quick fixes"),
}
