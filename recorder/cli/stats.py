"""`lsptape stats`: what many sessions add up to."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from ...replay.cassette.format import Cassette, find_cassettes
from ...replay.cassette.proxy_events import with_outputs
from ...replay.errors import UnreadableTape
from ...replay.explain.stats.tally import KINDS, Tally
from ...replay.explain.stats.totals import Summary, summarise, total
from ..client.log import has_log, open_log
from ..client.places import Places
from .options import SECONDS, AsJson, CassetteFile, amount
from .output import progress, say_error, say_json
from .stats_output import print_stats

if TYPE_CHECKING:  # Cassettes are read without SQLAlchemy.
    from ..store.log import Log, TapeInfo

T = TypeVar("T")

# With less to read, other processes would cost more than they save.
MIN_SHARED_EVENTS = 50_000
MIN_SHARED_BYTES = 10_000_000
# So many batches for each process, so that they end together.
BATCHES = 16


def stats(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Cassettes or folders, instead of the log."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only what happened within: 7d, 12h, 2w.")
    ] = None,
    whole: Annotated[bool, typer.Option("--all", help="List every row.")] = False,
    as_json: AsJson = False,
    cassette: CassetteFile = None,
) -> None:
    """Sum up sessions: errors left and fixed, what was withheld, and servers' times.

    Exit 3: a session was unreadable, and is left out.
    """
    age = amount(since, SECONDS, "7d")
    start = 0 if age is None else time.time() - age
    paths = [*(paths or []), *filter(None, [cassette])]
    outcomes = list(_of_cassettes(paths, start) if paths else _of_log(Places.of(), start))
    summaries = (each for each in outcomes if not isinstance(each, UnreadableTape))
    found = total(each for each in summaries if each[0].last_at >= start)
    unreadable = [each for each in outcomes if isinstance(each, UnreadableTape)]
    if as_json:
        say_json(found)
    elif found.sessions or not unreadable:
        print_stats(found, since, whole)
    for error in unreadable:
        say_error(f"left out: {error}")
    if unreadable:
        raise typer.Exit(UnreadableTape.exit_code)


def _of_log(places: Places, since: float) -> Iterator[Summary | UnreadableTape]:
    if not has_log(places):
        return
    with closing(open_log(places)) as log:  # A connection must not cross a fork.
        tapes = [each for each in log.tapes() if each.role != "server" and each.last_at >= since]
    tapes.sort(key=lambda tape: -tape.events)
    is_large = sum(tape.events for tape in tapes) >= MIN_SHARED_EVENTS
    yield from _each(partial(_summarise_tape, log.path, since), tapes, is_large)
    _log_of_this_process.cache_clear()


def _of_cassettes(paths: list[Path], since: float) -> Iterator[Summary | UnreadableTape]:
    files = find_cassettes(paths)
    is_large = sum(file.stat().st_size for file in files if file.exists()) >= MIN_SHARED_BYTES
    return _each(partial(_summarise_cassette, since), files, is_large)


def _each(
    summarise: Callable[[T], Summary], sources: Sequence[T], is_large: bool
) -> Iterator[Summary | UnreadableTape]:
    """Each source's summary, or why it has none. Much work is shared among the cores."""
    attempt, processes = partial(_attempt, summarise), min(len(sources), os.cpu_count() or 1)
    if not is_large or processes < 2:
        yield from progress(map(attempt, sources), "Reading", len(sources))
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(processes, get_context("fork")) as pool:
        batch = math.ceil(len(sources) / processes / BATCHES)
        yield from progress(pool.map(attempt, sources, chunksize=batch), "Reading", len(sources))


def _attempt(summarise: Callable[[T], Summary], source: T) -> Summary | UnreadableTape:
    try:
        return summarise(source)
    except UnreadableTape as error:
        return error


@cache
def _log_of_this_process(path: Path) -> "Log":
    from ..store.log import Log

    return Log(path)


def _summarise_tape(path: Path, since: float, info: "TapeInfo") -> Summary:
    from ..store.log import StoredTape

    tape = StoredTape(_log_of_this_process(path), info)
    entries = with_outputs(tape) if info.role == "proxy" else tape.skim(KINDS)
    return summarise(info.name, Tally(entries, since), since)


def _summarise_cassette(since: float, path: Path) -> Summary:
    return summarise(str(path), Tally(with_outputs(Cassette(path)), since), since)
