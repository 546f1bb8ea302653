"""`lsptape replay`, over any number of cassettes."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, redirect_stdout
from functools import partial, reduce
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from ...replay.cassette.comparison import Effect, effect, upgrade_note
from ...replay.cassette.format import Cassette, find_cassettes, write_cassette
from ...replay.cassette.player import Overrides, diff, first_difference, rederive
from ...replay.cassette.proxy_events import with_outputs
from ...replay.cassette.transcript import transcript
from ...replay.errors import UnreadableTape
from ...replay.model.settings import parse_overrides
from ...replay.render.text import plural
from .cassette_reports import Report, report_on_each
from .options import AsJson, CassettePaths
from .output import say, say_diff, table

_STATUSES = {"same": 0, "updated": 0, "different": 1, "unreadable": UnreadableTape.exit_code}


def replay(
    paths: CassettePaths,
    show: Annotated[bool, typer.Option("--print", help="Show the derived transcript.")] = False,
    rule: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Change a rule, and sum up what that does."),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept the derived outputs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Derive what the agent was told again, with no server, and show what changed.

    lsptape replay cassettes
    lsptape replay bug.jsonl --rule min_severity=hint

    Exit 0: the same. 1: different. 3: unreadable.
    """
    replays = Replays(parse_overrides(rule or []), show, update, as_json)
    raise typer.Exit(replays.run(paths))


class Replays:
    """With `show`, stdout holds the transcripts alone, and the rest goes to stderr."""

    def __init__(self, overrides: Overrides, show: bool, update: bool, as_json: bool) -> None:
        self._overrides = overrides
        self._show = show
        self._update = update
        self._as_json = as_json
        self._changes: dict[Path, Effect] = {}

    def run(self, paths: Iterable[Path]) -> int:
        """The worst exit status. A cassette that cannot be read does not stop the others."""
        cassettes = find_cassettes(paths)
        show = partial(self._print, titled=len(cassettes) > 1)
        reports = report_on_each(cassettes, self._replay, None if self._as_json else show)
        outcomes = [report["outcome"] for report in reports]
        if not self._as_json:
            with self._reporting():
                if self._overrides:
                    self._sum_up()
                if len(cassettes) > 1:
                    self._count(outcomes)
        return max(_STATUSES[outcome] for outcome in outcomes)

    def _replay(self, path: Path) -> Report:
        cassette = Cassette(path)
        tape = with_outputs(cassette)
        first = first_difference(tape, self._overrides)
        report: Report = {"outcome": "same"}
        if self._show:
            report["transcript"] = list(transcript(rederive(tape, self._overrides)))
        if first is not None:
            self._changes[path] = effect(tape, self._overrides)
            report |= {
                "outcome": "updated" if self._update else "different",
                "event": first,
                "diff": diff(tape, rederive(tape, self._overrides)),
                "effect": self._changes[path]._asdict(),
            }
            if note := upgrade_note(cassette.header, tape):
                report["upgrade"] = note
            if self._update:
                header = replace(cassette.header, as_recorded=False)
                write_cassette(path, header, rederive(tape, self._overrides))
        return report

    def _print(self, report: Report, titled: bool) -> None:
        path, outcome = report["cassette"], report["outcome"]
        if self._show:
            say("\n".join([f"==> {path} <=="] * titled + report["transcript"]))
        with self._reporting():
            say_diff(report.get("diff", []))
            if "upgrade" in report:
                say((report["upgrade"], "warn"))
            say(f"{path}: ", (outcome, "bad" if _STATUSES[outcome] else "good"))

    def _count(self, outcomes: list[str]) -> None:
        differing = f"{len(self._changes)} {'updated' if self._update else 'different'}"
        unreadable = outcomes.count("unreadable")
        say(f"{plural(len(outcomes), 'cassette')}: {differing}, {unreadable} unreadable")

    def _sum_up(self) -> None:
        rules = ", ".join(f"{key}={str(value).lower()}" for key, value in self._overrides.items())
        say()
        say(("What if ", "strong"), (rules, "accent"))
        rows = [(str(path), each) for path, each in self._changes.items()]
        rows.append(("total", reduce(Effect.plus, self._changes.values(), Effect())))
        table(
            ["Cassette", "Deliveries", "Diagnostics", "Characters"],
            [
                [
                    name,
                    *(f"+{up:,} -{down:,}" for up, down in zip(row[::2], row[1::2], strict=True)),
                ]
                for name, row in rows
            ],
        )

    def _reporting(self) -> AbstractContextManager[object]:
        return redirect_stdout(sys.stderr if self._show else sys.stdout)
