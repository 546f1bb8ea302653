"""`lsptape trust`."""

import shlex
from typing import Annotated

import typer

from ...replay.render.text import one_line
from ..client.places import Places
from ..servers import trust as records
from ..servers.lsp_json import parse_servers, read_config
from .output import say
from .reload import reload


def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw the approval.")] = False,
) -> None:
    """Let servers run this workspace's own code, with no sandbox.

    That is its build scripts, macros and plugins, and the programs that its
    .lsptape/lsp.json names. `lsptape status` says what waits for this.
    """
    places = Places.of()
    path = records.workspace_config(places)
    if revoke:
        records.revoke(places)
        say_trust(places, False)
    else:
        specs, _ = parse_servers(path, content := read_config(path))
        records.trust_code(places)
        say_trust(places, True)
        if content:
            records.trust_config(places, content)
            say(("Trusted", "good"), f" {path}, which runs:")
        for spec in (each for each in specs.values() if each.languages or each.names):
            words = [*map("=".join, spec.env.items()), *spec.launches[0].command]
            say(one_line(f"  {spec.name}: {shlex.join(words)}"))
    reload()


def say_trust(places: Places, is_trusted: bool) -> None:
    if is_trusted:
        what = "servers may run its build scripts, macros and plugins"
        say(("Trusted", "good"), one_line(f" {places.root}: {what}."))
    else:
        say(one_line(f"{places.root} is no longer trusted."))
