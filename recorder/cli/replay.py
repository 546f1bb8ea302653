"""`lsptape replay`, over any number of cassettes."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import reduce
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...replay.cassette.comparison import Effect, effect, upgrade_note
from ...replay.cassette.format import Cassette, find_cassettes, write_cassette
from ...replay.cassette.player import Overrides, diff, first_difference, rederive
from ...replay.cassette.proxy_events import with_outputs
from ...replay.cassette.transcript import transcript
from ...replay.errors import UnreadableTape
from ...replay.render.text import plural
from .output import say, say_diff, say_json, table

_STATUSES = {"same": 0, "updated": 0, "different": 1, "unreadable": UnreadableTape.exit_code}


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
        reports = []
        for path in cassettes:
            reports.append(report := {"cassette": str(path), **self._replay(path)})
            if "error" in report:
                print(f"lsptape: {report['error']}", file=sys.stderr)
            elif not self._as_json:
                self._print(report, titled=len(cassettes) > 1)
        outcomes = [report["outcome"] for report in reports]
        if self._as_json:
            say_json(reports)
        else:
            with self._reporting():
                if self._overrides:
                    self._sum_up()
                if len(cassettes) > 1:
                    self._count(outcomes)
        return max(_STATUSES[outcome] for outcome in outcomes)

    def _replay(self, path: Path) -> dict[str, Any]:
        try:
            cassette = Cassette(path)
            tape = with_outputs(cassette)
            first = first_difference(tape, self._overrides)
        except UnreadableTape as error:
            return {"outcome": "unreadable", "error": str(error)}
        report: dict[str, Any] = {"outcome": "same"}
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

    def _print(self, report: dict[str, Any], titled: bool) -> None:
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

    def _reporting(self) -> redirect_stdout:  # type: ignore[type-arg]
        return redirect_stdout(sys.stderr if self._show else sys.stdout)
