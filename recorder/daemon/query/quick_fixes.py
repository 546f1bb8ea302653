"""Asks for quick fixes, and picks the one to apply."""

import time
from contextlib import suppress

from ....replay.model.events import Json
from ....replay.protocol.edits import fixes_titled, quick_fixes
from ....replay.protocol.separators import discounting
from ....replay.protocol.shapes import Range, WireDiagnostic, listed, read_all
from ....replay.render.text import one_line
from ...lsp.client import ServerError
from ...lsp.server import Server
from ..checks import wait_for
from .context import QueryContext
from .positions import Refusal
from .servers import fallbacks_for
from .symbols import locate

MAX_RANGES = 30
MAX_RESOLVED_ACTIONS = 30
MAX_TITLES = 10
# The fallback's code for a name that an import may supply.
UNRESOLVED = "unresolved-reference"


async def ask_for_fixes(context: QueryContext) -> None:
    """Asks for the quick fixes of the query's line or, without one, of the whole file."""
    query, session, path = context.query, context.session, context.path
    lines = range(1, len(context.lines(path)) + 1)
    if query.line is not None or query.symbol:
        line, _ = await locate(context)
        lines = range(line, line + 1)

    linting = {i: context.checks.start(path, i) for i in session.instances(path) if i.spec.linter}
    servers = await context.servers() if session.config.covering(path) else []
    instances = {instance.server: instance for instance in session.instances(path)}
    started = {
        each: context.checks.start(path, instances[each]) for each in servers if each in instances
    }
    began, rules = time.monotonic(), session.state.rules
    await wait_for(started.values(), began + rules.check_timeout_ms / 1000)
    await wait_for(linting.values(), began + rules.edit_timeout_ms / 1000)
    started |= {each.running: check for each, check in linting.items() if each.running}
    finished = {s: c.result() for s, c in started.items() if c.done() and not c.cancelled()}
    if not any(finished.values()):
        raise Refusal(f"The diagnostics of {path} are unknown, so no fix can be asked for.")
    for server, result in finished.items():
        if result and not server.spec.linter:
            await _ask_one(context, server, result.diagnostics, lines)
        elif result and result.diagnostics:
            with suppress(ServerError):  # The others' fixes still stand.
                await _ask_one(context, server, result.diagnostics, lines)
    if any(r and r.diagnostics and not s.launch.adds_imports for s, r in finished.items()):
        with suppress(ServerError):  # The others' fixes still stand.
            await _ask_for_imports(context, lines)
    if query.applies:
        _require_one_fix(context)


async def _ask_for_imports(context: QueryContext, lines: range) -> None:
    session, path = context.session, context.path
    for server in await fallbacks_for(session, context.checks, path, context.operation.capability):
        found = (await server.checker.check(path, session.tape)).diagnostics
        if unresolved := [each for each in found if each.get("code") == UNRESOLVED]:
            await _ask_one(context, server, unresolved, lines)


def _require_one_fix(context: QueryContext) -> None:
    title = context.query.query or ""
    fixes = fixes_titled(context.found, title)
    if len(fixes) == 1 and fixes[0][0].steps:
        return
    if len(fixes) == 1:
        raise Refusal("That fix is a server command, and lsptape runs none.")
    titles = dict.fromkeys(action.title for action, _ in fixes or quick_fixes(context.found))
    listed = "".join(f'\n  - "{one_line(each, 300)}"' for each in list(titles)[:MAX_TITLES])
    if fixes:
        advice = "the whole title" if len(titles) > 1 else "the line too"
        raise Refusal(f"{len(fixes)} fixes match; give {advice}:{listed}")
    others = f"There are:{listed}" if titles else "There are none."
    raise Refusal(f'No quick fix is titled "{one_line(title, 300)}". {others}')


async def _ask_one(
    context: QueryContext, server: Server, diagnostics: list[Json], lines: range
) -> None:
    # Servers look for fixes at the range that they are given, so ask at each diagnostic's.
    by_range: dict[Range, list[Json]] = {}
    path = context.path
    breaks, last = context.breaks(server, path), context.lines(path)[lines[-1] - 1]
    for diagnostic, read in zip(diagnostics, read_all(diagnostics, WireDiagnostic), strict=True):
        start, end = discounting(breaks, read.range.start), discounting(breaks, read.range.end)
        if start.line < lines[-1] and end.line + 1 >= lines[0]:
            by_range.setdefault(read.range, []).append(diagnostic)
    whole = {
        "start": context.position(server, path, (lines[0], 1)),
        "end": context.position(server, path, (lines[-1], len(last) + 1)),
    }

    lazy = []
    for there in sorted(by_range.values(), key=_severity)[:MAX_RANGES] or [[]]:
        params = context.about(server, path) | {
            "range": there[0].get("range") if there else whole,
            "context": {"diagnostics": there, "only": ["quickfix"]},
        }
        actions = listed(await context.ask(server, "textDocument/codeAction", params))
        lazy += [a for a in actions if isinstance(a, dict) and "data" in a and not a.get("edit")]
    if server.capabilities.option("codeActionProvider", "resolveProvider"):
        lazy.sort(key=lambda action: not action.get("isPreferred"))
        for action in lazy[:MAX_RESOLVED_ACTIONS]:
            with suppress(ServerError):  # It is still listed, without its edit.
                await context.ask(server, "codeAction/resolve", action)


def _severity(diagnostics: list[Json]) -> int:
    return min(each.severity or 1 for each in read_all(diagnostics, WireDiagnostic))
