"""What `replay`, `lint` and `verify` report of each cassette, also of one that cannot be read."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...replay.errors import UnreadableTape
from .output import say_error, say_json

# As `--json` prints it. Each has a `cassette` and an `outcome`.
Report = dict[str, Any]


def report_on_each(
    cassettes: Iterable[Path],
    examine: Callable[[Path], Report],
    show: Callable[[Report], None] | None,
) -> list[Report]:
    """Shows each report as it comes or, with no `show`, all as JSON at the end."""
    reports = []
    for path in cassettes:
        try:
            report = {"cassette": str(path), **examine(path)}
        except UnreadableTape as error:
            report = unreadable(path, error)
            say_error(error)
        else:
            if show:
                show(report)
        reports.append(report)
    if not show:
        say_json(reports)
    return reports


def unreadable(cassette: Path, error: UnreadableTape) -> Report:
    return {"cassette": str(cassette), "outcome": "unreadable", "error": str(error)}
