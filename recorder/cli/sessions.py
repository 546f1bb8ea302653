"""`lsptape sessions`."""

import time
from typing import Annotated

import typer

from ...replay.explain.summaries import duration
from ..client.log import has_log, open_log
from ..client.places import Places
from ..store.log import TapeInfo
from .options import AsJson
from .output import Span, say, say_json, table

_STATES: dict[str, Span] = {
    "open": ("open", "good"),
    "closed": ("closed", "dim"),
    "abrupt": ("ended abruptly", "bad"),
}


def sessions(
    servers: Annotated[bool, typer.Option("--all", help="Also the servers' own tapes.")] = False,
    as_json: AsJson = False,
) -> None:
    """List this workspace's sessions, the most recently active first."""
    places = Places.of()
    tapes = open_log(places).tapes() if has_log(places) else []
    tapes = [info for info in tapes if servers or info.role != "server"]
    if as_json:
        for info in tapes:
            say_json(info)
    elif not tapes:
        say(f"No session has been recorded in {places.root}.")
    else:
        rows: list[list[Span]] = [
            [
                (info.name, "strong"),
                info.host or info.role,
                time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(info.started_at)),
                duration(info.last_at - info.started_at),
                f"{info.events:,}" + (f" ({info.lost:,} lost)" if info.lost else ""),
                _state(info),
            ]
            for info in tapes
        ]
        table(["Session", "From", "Started", "Length", "Events", "State"], rows)


def _state(info: TapeInfo) -> Span:
    if info.imported or info.last_kind == "ended":
        return "imported" if info.imported else "ended", "dim"
    return _STATES[info.state]
