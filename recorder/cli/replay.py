"""`lsptape replay`, over any number of cassettes."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import reduce
from pathlib import Path

from msgspec.structs import replace

from ...replay.cassette.comparison import Effect, effect
from ...replay.cassette.format import FORMAT, Cassette, find_cassettes, write_cassette
from ...replay.cassette.player import Overrides, diff, first_difference, rederive
from ...replay.cassette.proxy_events import with_outputs
from ...replay.cassette.transcript import transcript
from ...replay.errors import UnreadableTape
from ...replay.render.text import plural
from .output import say, say_diff, table

DIFFERENT = 1


class Replays:
    """With `show`, stdout holds the transcripts alone, and the rest goes to stderr."""

    def __init__(self, overrides: Overrides, show: bool, update: bool) -> None:
        self._overrides = overrides
        self._show = show
        self._update = update
        self._changes: dict[Path, Effect] = {}

    def run(self, paths: Iterable[Path]) -> int:
        """The worst exit status. A cassette that cannot be read does not stop the others."""
        cassettes = find_cassettes(paths)
        statuses = [self._replay(path, titled=len(cassettes) > 1) for path in cassettes]
        with self._reporting():
            if self._overrides:
                self._sum_up()
            if len(cassettes) > 1:
                unreadable = statuses.count(UnreadableTape.exit_code)
                differing = f"{len(self._changes)} {'updated' if self._update else 'different'}"
                say(f"{plural(len(cassettes), 'cassette')}: {differing}, {unreadable} unreadable")
        return max(statuses)

    def _replay(self, path: Path, titled: bool) -> int:
        try:
            cassette = Cassette(path)
            tape = with_outputs(cassette)
            differs = first_difference(tape, self._overrides) is not None
        except UnreadableTape as error:
            print(f"lsptape: {error}", file=sys.stderr)
            return error.exit_code
        if self._show:
            title = [f"==> {path} <=="] * titled
            say("\n".join([*title, *transcript(rederive(tape, self._overrides))]))
        with self._reporting():
            if not differs:
                say(f"{path}: ", ("same", "good"))
                return 0
            self._changes[path] = effect(tape, self._overrides)
            say_diff(diff(tape, rederive(tape, self._overrides)))
            if self._update:
                header = replace(cassette.header, lsptape=FORMAT)
                write_cassette(path, header, rederive(tape, self._overrides))
            say(f"{path}: ", ("updated", "good") if self._update else ("different", "bad"))
        return 0 if self._update else DIFFERENT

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
