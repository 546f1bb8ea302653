"""`lsptape lint`, over any number of cassettes."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...replay.errors import UnreadableTape
from ...replay.render.text import one_line, plural, some
from .common import AsJson
from .output import say, say_json

if TYPE_CHECKING:
    from ...replay.lint.findings import Finding

_STATUSES = {"clean": 0, "faulty": 1, "unreadable": UnreadableTape.exit_code}
_NUMBER = re.compile(r"\d+")


def lint(
    paths: Annotated[
        list[Path], typer.Argument(metavar="CASSETTE...", help="Cassettes, or folders.")
    ],
    as_json: AsJson = False,
) -> None:
    """Check recorded traffic against the protocol. Exit 0: no fault, 1: a fault, 3: unreadable."""
    from ...replay.cassette.format import find_cassettes

    reports = []
    for path in find_cassettes(paths):
        reports.append(report := _report(path))
        if "error" in report:
            print(f"lsptape: {report['error']}", file=sys.stderr)
        elif not as_json:
            _print(report)
    if as_json:
        say_json(reports)
    raise typer.Exit(max(_STATUSES[report["outcome"]] for report in reports))


def _report(path: Path) -> dict[str, Any]:
    from ...replay.cassette.format import Cassette
    from ...replay.lint.lint import lint

    try:
        findings = lint(Cassette(path))
    except UnreadableTape as error:
        return {"cassette": str(path), "outcome": "unreadable", "error": str(error)}
    faults = sum(finding.level == "fault" for finding in findings)
    return {
        "cassette": str(path),
        "outcome": "faulty" if faults else "clean",
        "faults": faults,
        "notes": len(findings) - faults,
        "findings": findings,
    }


def _print(report: dict[str, Any]) -> None:
    """Findings that differ only in their numbers share a line."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for each in report["findings"]:
        key = each.server, each.side, each.level, each.method, _NUMBER.sub("", each.message)
        alike[key].append(each)
    is_among_several = len({each.server for each in report["findings"]}) > 1
    for first, *rest in alike.values():
        where = f" ({first.server})" * is_among_several
        events = [f"#{n}" for n in sorted({each.event for each in rest} - {first.event})]
        again = f"also at {some(events, 5)}" if events else f"and {len(rest)} more like it"
        say(
            f"#{first.event} ",
            (first.level, "bad" if first.level == "fault" else "warn"),
            one_line(f" of the {first.side}{where}: "),
            (one_line(f"{first.method}: ") if first.method else "", "strong"),
            one_line(first.message),
            (f" ({again})" if rest else "", "dim"),
        )
    counts = f"{plural(report['faults'], 'fault')}, {plural(report['notes'], 'note')}"
    say(f"{report['cassette']}: ", (counts, "bad" if report["faults"] else "good"))
