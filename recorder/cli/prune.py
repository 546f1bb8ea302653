"""`lsptape prune`: deleting sessions from the log."""

import time
from collections import Counter
from contextlib import closing, suppress
from typing import Annotated

import typer
from rich.filesize import decimal

from ...replay.errors import LsptapeError, UsageError
from ...replay.render.text import plural
from ..client.connection import Connection, DaemonError
from ..client.log import has_log, open_log
from ..client.places import Places
from ..store import files, pruning
from ..store.log import Log, TapeInfo
from .options import SECONDS, amount
from .output import Span, say, table, working

_BYTES = {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmg", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
} | {"b": 1}
MAX_LISTED = 20


def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Those last used before this: 30d, 12h, 2w.")
    ] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The oldest, until the log fits: 500MB, 2GB.")
    ] = None,
    # Not from LSPTAPE_SESSION: a variable that happens to be set must delete nothing.
    names: Annotated[
        list[str] | None, typer.Option("--session", metavar="NAME", help="This one. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Delete whole sessions from this workspace's log, and give the space back.

    lsptape prune --older-than 30d --dry-run
    """
    age, max_bytes = amount(older_than, SECONDS, "30d"), amount(max_size, _BYTES, "500MB")
    if age is None and max_bytes is None and not names:
        raise UsageError("say what to prune: --older-than AGE, --max-size SIZE or --session NAME")
    places = Places.of()
    if not names and not has_log(places):
        say("Nothing to prune: no session has been recorded here.")
        return

    with closing(open_log(places)) as log, working("Pruning"):
        before = files.log_bytes(log.path)
        named = _closed(log, places, names or [], dry_run)
        tapes, sizes = log.tapes(), pruning.tape_bytes(log)
        wanted = {
            tape.id
            for tape in tapes
            if tape.name in named
            or (age is not None and tape.used_at < time.time() - age and tape.state != "open")
        }
        if max_bytes is not None:
            kept = [tape for tape in tapes if tape.id not in wanted]
            wanted |= {tape.id for tape in pruning.over_budget(kept, sizes, max_bytes)}
        chosen = [tape for tape in tapes if tape.id in wanted]
        gone = chosen if dry_run else pruning.prune(log, chosen)

    _list(gone, sizes)
    count = plural(len(gone), "session")
    if not gone:
        say(f"Nothing to prune. The log takes {decimal(files.log_bytes(log.path))}.")
    elif dry_run:
        say(f"Would delete {count}, about {decimal(sum(sizes[tape.id] for tape in gone))}.")
    else:
        after = files.log_bytes(log.path)
        say(f"Deleted {count}. The log went from {decimal(before)} to {decimal(after)}.")
    in_use = [tape for tape in tapes if tape.state == "open" and tape.id not in wanted]
    if in_use and (age is not None or max_bytes is not None):
        say((f"Left alone while being recorded: {plural(len(in_use), 'session')}.", "dim"))
    for damaged in files.damaged_logs(log.path):
        say((f"A damaged log is kept as {damaged}; delete it if you have no use for it.", "dim"))


def _closed(log: Log, places: Places, names: list[str], dry_run: bool) -> set[str]:
    """Ends those of the named sessions that the daemon has open."""
    in_use = [info for name in names if (info := log.tape(name).info).state == "open"]
    if other := next((info for info in in_use if info.role != "agent"), None):
        way_out = "quit its client" if other.role == "proxy" else "run `lsptape stop`"
        raise LsptapeError(f"session {other.name} is being recorded; {way_out} first")
    if in_use and not dry_run:
        with closing(Connection(places)) as daemon, suppress(DaemonError):
            for info in in_use:
                daemon.ask_if_running("end", session=info.name)
            daemon.ask_if_running("flush")
        if held := [info.name for info in in_use if log.tape(info.name).info.state == "open"]:
            raise LsptapeError(f"session {held[0]} is being recorded; run `lsptape stop` first")
    return set(names)


def _list(tapes: list[TapeInfo], sizes: Counter[int]) -> None:
    rows: list[list[Span]] = [
        [
            (tape.name, "strong"),
            tape.host or tape.role,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(tape.used_at)),
            f"{tape.events:,}",
            decimal(sizes[tape.id]),
        ]
        for tape in tapes[:MAX_LISTED]
    ]
    if rows:
        table(["Session", "From", "Last used", "Events", "Size"], rows)
    if len(tapes) > MAX_LISTED:
        say((f"… and {len(tapes) - MAX_LISTED:,} older", "dim"))
