"""The figures of many sessions, laid out for a terminal."""

import time
from collections import Counter
from collections.abc import Sequence

from ...replay.explain.stats.totals import ErrorLeft, ServerStats, Spread, Stats
from ...replay.explain.summaries import CHANNELS, MAX_SUMMARY, duration
from ...replay.model.diagnostic import Verdict
from ...replay.render.text import one_line, plural, some
from .output import Span, say, table

MAX_ROWS = 20
# The most steps in each row of the table of fixes.
STEP_BANDS = {1: "1", 2: "2", 5: "3 to 5", 10: "6 to 10", float("inf"): "over 10"}


def print_stats(stats: Stats, since: str | None, whole: bool) -> None:
    if not stats.sessions:
        say(f"No session has been {f'active in the last {since}' if since else 'recorded here'}.")
        return
    limit = None if whole else MAX_ROWS
    _sessions(stats, since, limit)
    _errors_left(stats, limit)
    _fixes(stats)
    _withheld(stats, limit)
    _unchecked(stats, limit)
    spent = (f"{count:,} {CHANNELS[name]}" for name, count in stats.characters.items())
    _heading(f"Characters spent: {sum(stats.characters.values()):,}", ", ".join(spent))
    _servers(stats.servers, limit)


def _sessions(stats: Stats, since: str | None, limit: int | None) -> None:
    edits, steps = (sum(getattr(each, n) for each in stats.sessions) for n in ("edits", "steps"))
    within = f" in the last {since}" if since else ""
    sessions = plural(len(stats.sessions), "session") + within
    say((sessions, "strong"), f": {plural(edits, 'edit')} in {plural(steps, 'step')}")
    rows: list[list[Span]] = [
        [
            (each.name, "strong"),
            each.host,
            time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(each.last_at)),
            f"{each.edits:,}",
            (_how_many(each.errors_left), "bad" if each.errors_left else "plain"),
            (f"{len(each.unchecked):,}", "warn" if each.unchecked else "plain"),
            f"{sum(each.characters.values()):,}",
        ]
        for each in stats.sessions
    ]
    headers = ["Session", "From", "Last step", "Edits", "Errors left", "Unchecked", "Characters"]
    _table(headers, rows, limit)
    if incomplete := [each.name for each in stats.sessions if each.lost]:
        say((f"Events were lost, so the figures may be off, in: {some(incomplete)}", "warn"))


def _errors_left(stats: Stats, limit: int | None) -> None:
    left = [(each.name, error) for each in stats.sessions for error in each.errors_left]
    left.sort(key=lambda row: not row[1].certain)
    older = sum(each.older_errors for each in stats.sessions)
    besides = f"besides {older:,} that did not come with the edits" if older else ""
    _heading(f"Errors left behind: {_how_many([error for _, error in left])}", besides)
    rows: list[list[Span]] = [
        [
            name,
            (f"{error.path}:{error.line}:{error.character}", "strong"),
            "yes" if error.told else ("no", "bad"),
            _error(error),
        ]
        for name, error in left
    ]
    _table(["Session", "Place", "Told", "Error"], rows, limit)


def _how_many(errors: list[ErrorLeft]) -> str:
    """A range, if some of them may be older."""
    certain = sum(error.certain for error in errors)
    return f"{certain:,}" + f" to {len(errors):,}" * (certain < len(errors))


def _error(error: ErrorLeft) -> str:
    words = f"[{error.source}] {error.code}".strip() + f": {one_line(error.message, MAX_SUMMARY)}"
    doubts = {" (may be older)": error.certain, " (not checked since)": error.rechecked}
    return words + "".join(doubt for doubt, is_sure in doubts.items() if not is_sure)


def _fixes(stats: Stats) -> None:
    if not (steps := stats.steps_to_fix):
        _heading("Errors fixed: 0")
        return
    took = f"steps to the fix: median {steps.median:g}, p95 {steps.p95:g}, most {steps.max:g}"
    _heading(f"Errors fixed: {steps.count:,}", took)
    bands: Counter[str] = Counter()
    for session in stats.sessions:
        for taken, errors in session.steps_to_fix.items():
            bands[next(name for most, name in STEP_BANDS.items() if taken <= most)] += errors
    table(["Steps", "Errors"], [[n, f"{bands[n]:,}"] for n in STEP_BANDS.values() if bands[n]])


def _withheld(stats: Stats, limit: int | None) -> None:
    characters = sum(rule.characters for rule in stats.withheld)
    _heading(f"Withheld by the rules: {characters:,} characters")
    rows: list[list[Span]] = [
        [
            (rule.verdict, "warn"),
            *(f"{count:,}" for count in (rule.diagnostics, rule.errors, rule.characters)),
            rule.reason,
        ]
        for rule in stats.withheld
    ]
    _table(["Rule", "Diagnostics", "Errors", "Characters", "Because"], rows, limit)


def _unchecked(stats: Stats, limit: int | None) -> None:
    _heading(f"Left unchecked: {plural(sum(cause.files for cause in stats.unchecked), 'file')}")
    rows: list[list[Span]] = [
        [(cause.verdict, "warn"), some(cause.paths, 3 if limit else len(cause.paths)), cause.reason]
        for cause in stats.unchecked
    ]
    _table(["Verdict", "Files", "Because"], rows, limit)


def _servers(servers: list[ServerStats], limit: int | None) -> None:
    _heading(f"Servers: {len(servers)}", "times are the median, p95 and slowest" if servers else "")
    rows: list[list[Span]] = [
        [
            (each.name, "strong"),
            *map(_times, (each.start_ms, each.edit_ms, each.query_ms)),
            f"{each.unknown.get(Verdict.SERVER_COLD, 0):,}",
        ]
        for each in servers
    ]
    _table(["Server", "Start", "Edit to result", "Tool call", "Checks while cold"], rows, limit)
    failures: list[list[Span]] = [
        [(each.name, "strong"), f"{count:,}", what]
        for each in servers
        for what, count in (
            *((f"crashed: {cause}", count) for cause, count in each.crashes.items()),
            ("a check failed", each.unknown.get(Verdict.SERVER_FAILED)),
            ("a check timed out", each.unknown.get(Verdict.TIMED_OUT)),
        )
        if count
    ]
    if failures:
        say()
        _table(["Server", "Times", "Failure"], failures, limit)


def _times(ms: Spread | None) -> str:
    if ms is None:
        return "–"
    figures = (ms.median, ms.p95, ms.max) if ms.count > 1 else (ms.max,)
    return f"{', '.join(duration(each / 1000) for each in figures)} (of {ms.count:,})"


def _heading(title: str, aside: str = "") -> None:
    say()
    say((title, "strong"), f" ({aside})" if aside else "")


def _table(headers: list[str], rows: Sequence[Sequence[Span]], limit: int | None) -> None:
    if rows:
        table(headers, rows[:limit])
    if limit and len(rows) > limit:
        say((f"… and {len(rows) - limit:,} more; --all lists them", "dim"))
