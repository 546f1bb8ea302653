"""The output of each operation of the `lsp` tool that a server answers."""

from collections.abc import Callable
from typing import NamedTuple

from ..model.events import Finished, Query
from ..model.operations import OPERATIONS
from ..model.settings import RuleSettings
from ..protocol.edits import Plan, fixes_titled, plan_of_fix, quick_fixes, read_plan
from ..protocol.excerpts import Excerpts, Found
from ..protocol.outline import kind_of, read_outline
from ..protocol.shapes import HierarchyCall, Location, Position, Symbol, read_all
from .actions import render_actions
from .edits import render_applied, render_preview
from .hover import render_hover
from .locations import location, with_source
from .paging import page
from .text import one_line, some

INDEXING_NOTE = "(The server was still indexing, so this may be partial.)"


class Navigation(NamedTuple):
    query: Query
    found: list[Found]
    end: Finished
    excerpts: Excerpts
    rules: RuleSettings

    @property
    def path(self) -> str:
        return self.query.path or self.end.path or ""

    def page(self, paths: list[str]) -> tuple[slice, list[str]]:
        return page(paths, self.query.offset, self.rules.max_rows)

    def plan(self) -> Plan:
        """What a rename, a move or the fix that the query names would change."""
        if self.query.operation != "codeAction":
            return read_plan(self.found, self.end)
        left = {path for paths in self.end.left_out.values() for path in paths}
        fixes = fixes_titled(self.found, self.query.query or "")
        return plan_of_fix(*fixes[0], left) if fixes else Plan()


class _Site(NamedTuple):
    found: Found
    path: str
    start: Position

    @property
    def key(self) -> tuple[str, int, int]:
        return self.path, self.start.line, self.start.character

    @property
    def is_import(self) -> bool:
        number = self.found.line_number(self.path, self.start)
        return self.found.excerpts.is_import(self.path, number)


def render_navigation(navigation: Navigation) -> str:
    query, end = navigation.query, navigation.end
    if query.applies:
        lines = render_applied(navigation.plan(), query)
    else:
        render, nothing = _RENDERERS[query.operation]
        lines = render(navigation) or [f"No {nothing} found."]
    fate = "Left unchanged" if OPERATIONS[query.operation].edits else "Not searched"
    lines += [one_line(f"({fate}: {some(p)}: {cause})") for cause, p in end.left_out.items()]
    return "\n".join([*lines, INDEXING_NOTE] if end.indexing else lines)


def _name(symbol: Symbol) -> str:
    return one_line(symbol.name, 200)


def _item(symbol: Symbol, found: Found) -> str:
    return f"{kind_of(symbol)} {_name(symbol)} ({location(found, *symbol.target)})"


def _sites(replies: list[Found], shape: type[Location] | type[Symbol]) -> list[_Site]:
    targets = ((found, each.target) for found in replies for each in read_all(found.result, shape))
    sites = (_Site(found, found.path(uri), start) for found, (uri, start) in targets)
    return list({site.key: site for site in sites}.values())


def _site_rows(navigation: Navigation, sites: list[_Site]) -> list[str]:
    shown, notes = navigation.page([site.path for site in sites])
    return [*(with_source(*site, navigation.rules.max_preview) for site in sites[shown]), *notes]


def _locations(navigation: Navigation) -> list[str]:
    sites, ignored = _sites(navigation.found, Location), set(navigation.end.ignored)
    kept = [site for site in sites if site.path not in ignored]
    operation = navigation.query.operation
    if operation == "findReferences":  # Servers list them in no stable order.
        kept.sort(key=lambda site: (site.is_import, site.path != navigation.path, site.key))
    elif operation == "goToImplementation":
        kept.sort(key=lambda site: (site.path != navigation.path, site.key))
    else:
        kept = kept or sites
    hidden = len(sites) - len(kept)
    note = [f"({hidden} in git-ignored files omitted)"] if hidden else []
    return _site_rows(navigation, kept) + note


def _types(navigation: Navigation) -> list[str]:
    """The first reply is the prepare step's. Supertypes keep the order of their declaration."""
    sites = _sites(navigation.found[1:], Symbol)
    if navigation.query.operation == "subtypes":
        sites.sort(key=lambda site: site.key)
    return _site_rows(navigation, sites)


def _hover(navigation: Navigation) -> list[str]:
    return [text for found in navigation.found if (text := render_hover(found.result))]


def _hierarchy_items(navigation: Navigation) -> list[str]:
    return [
        _item(symbol, found)
        for found in navigation.found
        for symbol in read_all(found.result, Symbol)
    ]


def _calls(navigation: Navigation) -> list[str]:
    """The first reply is the prepare step's; one follows for each item that it gave."""
    prepared, *replies = navigation.found
    calls: list[tuple[Symbol, Found, str, Position | None]] = []
    for origin, found in zip(read_all(prepared.result, Symbol), replies, strict=False):
        for call in read_all(found.result, HierarchyCall):
            if other := call.caller or call.to:
                path = found.path((call.caller or origin).uri)
                starts = dict.fromkeys(span.start for span in call.from_ranges or [])
                calls += [(other, found, path, start) for start in starts or [None]]
    is_incoming = navigation.query.operation == "incomingCalls"
    if is_incoming:
        calls.sort(key=lambda call: (call[2] != navigation.path, call[2], call[0].range.start.line))

    shown, notes = navigation.page([path for _, _, path, _ in calls])
    rows, previous = [], None
    for other, found, path, start in calls[shown]:
        site = with_source(found, path, start, navigation.rules.max_preview) if start else ""
        if other is previous:
            rows.append(f"  {site}")
        else:
            where = f", called at {site}" if site else ""
            rows.append(f"{'←' if is_incoming else '→'} {_item(other, found)}{where}")
        previous = other
    return rows + notes


def _outline(navigation: Navigation) -> list[str]:
    rows = []
    for found in navigation.found:
        for item in read_outline(found.result):
            if not item.is_local:
                line, character = found.place(navigation.path, item.symbol.target[1])
                rows.append(
                    f"{'  ' * item.depth}{item.kind} {_name(item.symbol)} ({line}:{character})"
                )
    return rows


def _workspace_symbols(navigation: Navigation) -> list[str]:
    distinct = {
        (found.path(symbol.target[0]), symbol.target[1], symbol.name, symbol.kind): (symbol, found)
        for found in navigation.found
        for symbol in read_all(found.result, Symbol)
        if not symbol.target[0].startswith("deno:")  # Its built-in library is in no file.
    }
    shown, notes = navigation.page([path for path, *_ in distinct])
    return [
        f"{_name(symbol)} ({kind_of(symbol)}) — {location(found, *symbol.target)}"
        for symbol, found in list(distinct.values())[shown]
    ] + notes


def _actions(navigation: Navigation) -> list[str]:
    return render_actions(quick_fixes(navigation.found), navigation.rules)


def _preview(navigation: Navigation) -> list[str]:
    query, excerpts, rules = navigation.query, navigation.excerpts, navigation.rules
    return render_preview(navigation.plan(), query, excerpts, rules)


_RENDERERS: dict[str, tuple[Callable[[Navigation], list[str]], str]] = {
    "goToDefinition": (_locations, "definition"),
    "goToTypeDefinition": (_locations, "type definition"),
    "findReferences": (_locations, "references"),
    "goToImplementation": (_locations, "implementations"),
    "hover": (_hover, "hover information"),
    "prepareCallHierarchy": (_hierarchy_items, "callable"),
    "incomingCalls": (_calls, "incoming calls"),
    "outgoingCalls": (_calls, "outgoing calls"),
    "supertypes": (_types, "supertypes"),
    "subtypes": (_types, "subtypes"),
    "documentSymbol": (_outline, "symbols"),
    "workspaceSymbol": (_workspace_symbols, "symbols"),
    "codeAction": (_actions, "quick fixes"),
    "rename": (_preview, "edits"),
    "moveFile": (_preview, "edits"),
}
