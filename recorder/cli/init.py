"""`lsptape init`: setting up an agent's host."""

from difflib import unified_diff
from typing import Annotated

import typer

from ...replay.render.text import one_line
from ..client.connection import tell_daemon
from ..client.places import Places
from ..hosts.init import Installation
from ..hosts.setups import SETTINGS_NAMES
from ..servers import trust as records
from .mcp import require_mcp_2
from .options import HostName, known_host
from .output import say
from .status_output import surveyed
from .trust import say_trust


def init(
    host: HostName,
    user: Annotated[
        bool, typer.Option("--user/--project", help="For all your projects, or for this one.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the changes, and write nothing.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take lsptape out again.")] = False,
) -> None:
    """Add lsptape's tools and hooks to an agent's settings, and keep all else there.

    Run it in the folder where you start the agent. Without --user it also trusts
    the workspace: see `lsptape trust --help`.
    """
    installation = Installation(known_host(host), ".", user)
    if not remove:
        require_mcp_2()
    changes = installation.changes(remove)
    for change in changes:
        if dry_run:
            before, after = ((text or "").splitlines() for text in (change.before, change.after))
            name = str(change.path)
            print("\n".join(unified_diff(before, after, name, name, lineterm="")))
        else:
            installation.apply(change)
            print("Removed" if change.after is None else "Wrote", change.path)
    if not changes:
        print("Nothing to remove." if remove else "Already set up; nothing changed.")
    elif dry_run:
        print("Dry run: nothing was written.")
    if not user and not dry_run:
        _trust(host, remove)
    if not remove and not dry_run:
        print("\n".join(installation.advice()))
        _name_missing_servers()


def _trust(host: str, remove: bool) -> None:
    """Whoever sets an agent to work in a workspace means to run that workspace's code."""
    places = Places.of()
    was_untrusted = records.is_untrusted_code(places, places.root)
    (records.revoke if remove else records.trust_code)(places, f"init-{host}")
    if was_untrusted != records.is_untrusted_code(places, places.root):
        say_trust(places, was_untrusted)
        tell_daemon(places, "reload")


def _name_missing_servers() -> None:
    """Names the workspace's languages that lack a server, each with how to install that."""
    by_hint: dict[str, list[str]] = {}
    for spec in surveyed()[1].lacking(but=SETTINGS_NAMES):
        by_hint.setdefault(spec.install or "see lsp.json", []).append(spec.name)
    if by_hint:
        say("\nThis workspace has files with no server yet. Install it, then run `lsptape reload`:")
    for hint, names in by_hint.items():
        say(one_line(f"  {', '.join(names)}: {hint}"))
