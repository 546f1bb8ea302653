"""`lsptape verify`: a cassette's agent on today's servers, or its client on a given server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from ...replay.cassette.format import Cassette, write_cassette
from ...replay.errors import LsptapeError, UnreadableTape, UsageError
from ...replay.render.text import one_line
from ...replay.testing.locator import parse_maps
from ..client.machine import this_machine
from ..client.places import Places, lsptape_home
from ..verify.traffic.results import Verification
from ..verify.traffic.verify import verify_server
from .cassette_reports import unreadable
from .options import AsJson, CassettePath, Maps, Masks
from .output import Tone, say, say_diff, say_json, working

_WITH_A_SERVER = "With a SERVER"
_TONES: dict[str, Tone] = {"same": "good", "updated": "good", "slower": "warn", "different": "bad"}


def verify(
    cassette: CassettePath,
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- SERVER", help="Play the recorded client against this."),
    ] = None,
    workspace: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="The project to copy; by default, `workspace` beside the cassette.",
        ),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Keep the new recording.")] = False,
    mask: Masks = None,
    as_json: AsJson = False,
    maps: Maps = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD",
            help="Do not compare this FIELD, METHOD:FIELD or METHOD.",
            rich_help_panel=_WITH_A_SERVER,
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Whose traffic, if the cassette has several servers'.",
            rich_help_panel=_WITH_A_SERVER,
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="How much longer than recorded an answer may take; by default 20.",
            rich_help_panel=_WITH_A_SERVER,
        ),
    ] = None,
) -> None:
    """Play a cassette on live servers, in a copy of the project, and show what changed.

    lsptape verify agent.jsonl --workspace .
    lsptape verify editor.jsonl -- my-server --stdio

    The first makes an agent's edits and calls again. The second plays a recorded
    client against the server that you name.

    Exit 0: the same, or only slower. 1: different. 3: unreadable.
    """
    with _unreadable_as_json(cassette, as_json):
        if command:
            machine = this_machine(mask or ()) if update else None
            with working("Playing the client again"):
                found = verify_server(
                    Cassette(cassette),
                    command,
                    workspace,
                    server=server,
                    ignore=ignore or (),
                    timeout=timeout,
                    maps=parse_maps(maps or ()),
                    update=machine,
                )
            outcome = _report_server(cassette, found, update, as_json)
        elif ignore or server or maps or timeout is not None:
            raise UsageError("--ignore, --map, --server and --timeout need `-- SERVER`")
        else:
            outcome = _verify_agent(cassette, workspace, update, mask or [], as_json)
    raise typer.Exit(1 if outcome == "different" else 0)


@contextmanager
def _unreadable_as_json(cassette: Path, as_json: bool) -> Iterator[None]:
    try:
        yield
    except UnreadableTape as error:
        if as_json:
            say_json(unreadable(cassette, error))
        raise


def _report_server(cassette: Path, found: Verification, update: bool, as_json: bool) -> str:
    outcome = "updated" if update else found.outcome
    if as_json:
        say_json({"cassette": str(cassette), "outcome": outcome, **asdict(found)})
    else:
        say_diff(found.lines())
        say(f"{cassette}: ", (outcome, _TONES[outcome]), f" ({found.counts})")
    return outcome


def _verify_agent(
    cassette: Path, workspace: Path | None, update: bool, masks: list[str], as_json: bool
) -> str:
    from ..verify.drift import verify  # It brings the whole daemon with it.

    recorded = Cassette(cassette)
    folder = workspace or cassette.with_name("workspace")
    if not folder.is_dir():
        raise UsageError("name the project that the cassette was recorded in, with --workspace")
    original = Places(os.path.realpath(folder), lsptape_home())
    with working("Running the session again"):
        rerun = verify(recorded, original, dict(os.environ), this_machine(masks, original))
    then, now = recorded.header.servers, rerun.header.servers
    if not as_json:
        say_diff(rerun.drift)
        _say_versions(then, now)
    if update and then.keys() - now.keys():
        raise LsptapeError(f"{cassette} is not updated, as it would lose a server's answers")
    if update:
        write_cassette(cassette, rerun.header, rerun.entries)
    outcome = "updated" if update else "different" if rerun.drift else "same"
    if as_json:
        versions = {"recorded_versions": then, "versions": now}
        say_json({"cassette": str(cassette), "outcome": outcome, "diff": rerun.drift, **versions})
    else:
        words = {"updated": "recorded anew", "different": "drifted", "same": "no drift"}
        say(f"{cassette}: ", (words[outcome], _TONES[outcome]))
    return outcome


def _say_versions(recorded: dict[str, str], live: dict[str, str]) -> None:
    for server, then in recorded.items():
        now = live.get(server)
        if now is None:
            say((f"{one_line(server)} did not start; `lsptape doctor` says why", "warn"))
        elif now != then:
            say(one_line(f"{server} was {then or 'unnamed'}, and is {now or 'unnamed'}"))
