"""The output of each operation of the `lsp` tool that a server answers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..model.events import Finished, Query
from ..model.settings import RuleSettings
from ..protocol.shapes import CodeAction, HierarchyCall, Location, Symbol, read_all
from .actions import render_actions
from .hover import render_hover
from .locations import Locations
from .text import one_line, some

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
    locations: Locations


class Navigation(NamedTuple):
    query: Query
    found: list[Found]
    ignored: list[str]
    rules: RuleSettings


def render_navigation(query: Query, found: list[Found], end: Finished, rules: RuleSettings) -> str:
    render, nothing = _RENDERERS[query.operation]
    lines = render(Navigation(query, found, end.ignored, rules)) or [f"No {nothing} found."]
    lines += [one_line(f"(Not searched: {some(p)}: {cause})") for cause, p in end.left_out.items()]
    return "\n".join([*lines, INDEXING_NOTE] if end.indexing else lines)


def _capped(rows: list[str], total: int, rules: RuleSettings) -> list[str]:
    if total <= rules.max_rows:
        return rows
    return [*rows[: rules.max_rows], f"({rules.max_rows} of {total} shown)"]


def _kind(symbol: Symbol) -> str:
    return SYMBOL_KINDS[symbol.kind if 0 < symbol.kind < len(SYMBOL_KINDS) else 0]


def _name(symbol: Symbol) -> str:
    return one_line(symbol.name, 200)


def _item(symbol: Symbol, locations: Locations) -> str:
    return f"{_kind(symbol)} {_name(symbol)} ({locations.location(*symbol.target)})"


def _locations(navigation: Navigation) -> list[str]:
    targets = {
        (locations.path(uri), start.line, start.character): (locations, uri, start)
        for result, locations in navigation.found
        for uri, start in (location.target for location in read_all(result, Location))
    }
    ignored = set(navigation.ignored)
    kept = [key for key in targets if key[0] not in ignored]
    if not kept and navigation.query.operation == "goToDefinition":
        kept = list(targets)
    if navigation.query.operation == "findReferences":  # Servers list them in no stable order.
        kept.sort(key=lambda key: (key[0] != navigation.query.path, key))
    shown = (targets[key] for key in kept[: navigation.rules.max_rows])
    rows = [locations.location(uri, start) for locations, uri, start in shown]
    hidden = len(targets) - len(kept)
    note = [f"({hidden} in git-ignored files omitted)"] if hidden else []
    return _capped(rows, len(kept), navigation.rules) + note


def _hover(navigation: Navigation) -> list[str]:
    return [text for result, _ in navigation.found if (text := render_hover(result))]


def _hierarchy_items(navigation: Navigation) -> list[str]:
    return [
        _item(symbol, locations)
        for result, locations in navigation.found
        for symbol in read_all(result, Symbol)
    ]


def _calls(navigation: Navigation) -> list[str]:
    """The first reply is the prepare step's; one follows for each item that it gave."""
    prepared, locations = navigation.found[0]
    rows = []
    for origin, (result, _) in zip(read_all(prepared, Symbol), navigation.found[1:], strict=False):
        for call in read_all(result, HierarchyCall):
            if other := call.caller or call.to:
                path = locations.path((call.caller or origin).uri)
                starts = dict.fromkeys(span.start for span in call.from_ranges or [])
                sites = ", ".join(locations.position(path, start) for start in starts)
                where = f", called at {one_line(path)}:{sites}" if sites else ""
                rows.append(f"{'←' if call.caller else '→'} {_item(other, locations)}{where}")
    return _capped(rows, len(rows), navigation.rules)


def _outline(navigation: Navigation) -> list[str]:
    def rows(symbols: list[Symbol], locations: Locations, indent: str) -> Iterator[str]:
        for symbol in symbols:
            position = locations.position(navigation.query.path or "", symbol.target[1])
            yield f"{indent}{_kind(symbol)} {_name(symbol)} ({position})"
            yield from rows(symbol.children or [], locations, indent + "  ")

    return [
        row
        for result, locations in navigation.found
        for row in rows(read_all(result, Symbol), locations, "")
    ]


def _workspace_symbols(navigation: Navigation) -> list[str]:
    rows = dict.fromkeys(
        f"{_name(symbol)} ({_kind(symbol)}) — {locations.location(*symbol.target)}"
        for result, locations in navigation.found
        for symbol in read_all(result, Symbol)
    )
    return _capped(list(rows), len(rows), navigation.rules)


def _actions(navigation: Navigation) -> list[str]:
    """The quick fixes. A reply is a list of them, or one resolved, which replaces it."""
    actions: list[tuple[CodeAction, Locations]] = []
    for result, locations in navigation.found:
        for action in read_all(result, CodeAction):
            if isinstance(result, list):
                actions.append((action, locations))
                continue
            lazy = (each for each, _ in actions if each.title == action.title and not each.edit)
            next(lazy, action).edit = action.edit
    return render_actions(actions, navigation.rules)


_RENDERERS: dict[str, tuple[Callable[[Navigation], list[str]], str]] = {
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
