"""`lsptape lint`, over any number of cassettes."""

import re
from collections import defaultdict
from pathlib import Path

import typer

from ...replay.cassette.format import Cassette, find_cassettes
from ...replay.errors import UnreadableTape
from ...replay.lint.findings import Finding
from ...replay.lint.lint import lint as lint_tape
from ...replay.render.text import one_line, plural, some
from .cassette_reports import Report, report_on_each
from .options import AsJson, CassettePaths
from .output import say

_STATUSES = {"clean": 0, "faulty": 1, "unreadable": UnreadableTape.exit_code}
_NUMBER = re.compile(r"\d+")


def lint(paths: CassettePaths, as_json: AsJson = False) -> None:
    """Check recorded traffic against the protocol, and say which side is at fault.

    Exit 0: no fault. 1: a fault. 3: unreadable.
    """
    reports = report_on_each(find_cassettes(paths), _report, None if as_json else _print)
    raise typer.Exit(max(_STATUSES[report["outcome"]] for report in reports))


def _report(path: Path) -> Report:
    findings = lint_tape(Cassette(path))
    faults = sum(finding.level == "fault" for finding in findings)
    return {
        "outcome": "faulty" if faults else "clean",
        "faults": faults,
        "notes": len(findings) - faults,
        "findings": findings,
    }


def _print(report: Report) -> None:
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
