"""`init`, `mcp` and `hook`: the commands that connect an agent host."""

from typing import Annotated

import typer

from ...replay.errors import LsptapeError, UsageError
from ..hosts.vocabulary import HOSTS
from .admin import name_missing_servers, trust_with_init
from .common import SessionOption

_ONE_OF = f"one of {', '.join(HOSTS)}"
HostName = Annotated[str, typer.Argument(metavar="HOST", help=f"The agent: {_ONE_OF}.")]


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
    """Add the `lsp` tool and the hooks to an agent's settings, and keep all else there."""
    from difflib import unified_diff

    from ..hosts.init import Installation

    installation = Installation(_known(host), ".", user)
    if not remove:
        _require_mcp_2()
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
        trust_with_init(host, remove)
    if not remove and not dry_run:
        print("\n".join(installation.advice()))
        name_missing_servers()


def mcp(
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help=f"Who starts it: {_ONE_OF}.")
    ] = None,
    session: SessionOption = None,
) -> None:
    """Serve the `lsp` and `lsp_edit` tools over MCP, on stdio."""
    starter = HOSTS[_known(host)] if host else None
    _require_mcp_2()

    import anyio

    from ..hosts.mcp_server import ToolServer

    anyio.run(ToolServer(starter, session).run)


def hook(host: HostName) -> None:
    """Read a host's hook event on stdin, and print what its model should hear. Always exits 0."""
    from ..hosts.hook import run

    run([host])


def _known(host: str) -> str:
    if host not in HOSTS:
        raise UsageError(f"unknown host {host!r}; use {_ONE_OF}")
    return host


def _require_mcp_2() -> None:
    from importlib.metadata import version

    if (found := version("mcp")).startswith("1."):
        advice = "run `pip install 'mcp>=2'`, or install lsptape apart from it, with pipx"
        raise LsptapeError(f"the MCP server needs mcp 2, but {found} is installed: {advice}")
