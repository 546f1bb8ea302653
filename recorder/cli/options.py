"""The arguments and options that several commands share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ...replay.errors import UsageError
from ..hosts.vocabulary import HOSTS

Files = Annotated[list[str], typer.Argument(metavar="FILE", help="Files, not folders.")]
CassettePath = Annotated[Path, typer.Argument(metavar="CASSETTE", help="A .jsonl file.")]
CassettePaths = Annotated[
    list[Path], typer.Argument(metavar="PATH", help="Cassettes, or folders of them.")
]
ServerCommand = Annotated[
    list[str], typer.Argument(metavar="-- COMMAND", help="The server, with its arguments.")
]
HostName = Annotated[str, typer.Argument(metavar="HOST", help=f"One of {', '.join(HOSTS)}.")]

SessionOption = Annotated[
    str | None,
    typer.Option("--session", metavar="NAME", envvar="LSPTAPE_SESSION", help="The session to use."),
]
CassetteFile = Annotated[
    Path | None,
    typer.Option("--cassette", metavar="FILE", help="Read this cassette instead of the log."),
]
AtEvent = Annotated[
    int | None, typer.Option("--at", metavar="EVENT", min=1, help="As things were at this event.")
]
AtTurn = Annotated[
    int | None,
    typer.Option("--turn", metavar="N", help="As things were after this turn; -1 is the last."),
]
Masks = Annotated[
    list[str] | None,
    typer.Option("--mask", metavar="REGEX", help="Also mask what this matches, or its group."),
]
Maps = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="NAME=FOLDER", help="Where a library's folder is now."),
]
Pace = Annotated[bool, typer.Option("--pace", help="Take as long as the server took.")]
RequirePlayed = Annotated[
    bool, typer.Option("--require-played", help="Exit 1 if a recording was never played.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def amount(text: str | None, units: Mapping[str, int], example: str) -> int | None:
    """An option's number with its unit, such as `12h`, in the smallest of `units`."""
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    if not found or (found[2] not in units and float(found[1])):
        raise UsageError(f"{text!r} is not a number with a unit, such as {example}")
    return int(float(found[1]) * units.get(found[2], 0))


def known_host(host: str) -> str:
    if host not in HOSTS:
        raise UsageError(f"unknown host {host!r}; use one of {', '.join(HOSTS)}")
    return host
