"""`lsptape mcp`."""

from importlib.metadata import version
from typing import Annotated

import anyio
import typer

from ...replay.errors import LsptapeError
from ..hosts.vocabulary import HOSTS
from .options import SessionOption, known_host


def mcp(
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="HOST", help="The host whose hooks announce each call."),
    ] = None,
    session: SessionOption = None,
) -> None:
    """Serve the `lsp` and `lsp_edit` tools over MCP, on stdio.

    `lsptape init` has a host run this. Any other MCP client can run it too.
    """
    starter = HOSTS[known_host(host)] if host else None
    require_mcp_2()

    # Version 1 of the package lacks what this imports.
    from ..hosts.mcp_server import ToolServer

    anyio.run(ToolServer(starter, session).run)


def require_mcp_2() -> None:
    if (found := version("mcp")).startswith("1."):
        advice = "run `pip install 'mcp>=2'`, or install lsptape apart from it, with pipx"
        raise LsptapeError(f"the MCP server needs mcp 2, but {found} is installed: {advice}")
