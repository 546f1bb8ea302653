"""Asks for quick fixes. None is ever applied."""

import time
from contextlib import suppress

from ....replay.model.events import Json
from ....replay.protocol.separators import discounting
from ....replay.protocol.shapes import Range, WireDiagnostic, listed, read_all
from ...lsp.client import ServerError
from ...lsp.server import Server
from ..checks import wait_for
from .context import QueryContext
from .positions import Refusal

MAX_RANGES = 30
MAX_RESOLVED_ACTIONS = 30


async def ask_for_fixes(context: QueryContext, servers: list[Server]) -> None:
    """Asks for the quick fixes of the query's line or, without one, of the whole file."""
    query, session, path = context.query, context.session, context.path
    lines = range(1, len(context.lines) + 1)
    if query.line is not None or query.symbol:
        line, _ = await context.locate()
        lines = range(line, line + 1)

    instances = {instance.server: instance for instance in session.instances(path)}
    started = {
        each: context.checks.start(path, instances[each]) for each in servers if each in instances
    }
    await wait_for(started.values(), time.monotonic() + session.state.rules.check_timeout_ms / 1000)
    finished = {s: c.result() for s, c in started.items() if c.done() and not c.cancelled()}
    if not any(finished.values()):
        raise Refusal(f"The diagnostics of {path} are unknown, so no fix can be asked for.")
    for server, result in finished.items():
        if result:
            await _ask_one(context, server, result.diagnostics, lines)


async def _ask_one(
    context: QueryContext, server: Server, diagnostics: list[Json], lines: range
) -> None:
    # Servers look for fixes at the range that they are given, so ask at each diagnostic's.
    by_range: dict[Range, list[Json]] = {}
    breaks = context.breaks(server, context.path)
    for diagnostic, read in zip(diagnostics, read_all(diagnostics, WireDiagnostic), strict=True):
        start, end = discounting(breaks, read.range.start), discounting(breaks, read.range.end)
        if start.line < lines[-1] and end.line + 1 >= lines[0]:
            by_range.setdefault(read.range, []).append(diagnostic)
    whole = {
        "start": context.position(server, lines[0], 1),
        "end": context.position(server, lines[-1], len(context.lines[lines[-1] - 1]) + 1),
    }

    lazy = []
    for there in sorted(by_range.values(), key=_severity)[:MAX_RANGES] or [[]]:
        params = context.document(server) | {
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
