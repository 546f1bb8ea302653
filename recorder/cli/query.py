"""`check`, `query`, `edited` and `turn`: their help. fast_path.py runs them."""

from typing import Annotated

import typer

from ...replay.model.operations import OPERATIONS
from . import fast_path
from .common import SessionOption

Files = Annotated[list[str], typer.Argument(metavar="FILE...")]


def check(files: Files, session: SessionOption = None) -> None:
    """Show diagnostics now, of all severities. Exit 0: no errors, 1: errors, 3: unknown."""
    raise typer.Exit(fast_path.run("check", session, files))


def query(
    context: typer.Context,
    operation: Annotated[str, typer.Argument(help=f"One of {', '.join(OPERATIONS)}.")],
    file: Annotated[str | None, typer.Argument()] = None,
    line: Annotated[int | None, typer.Argument(help="From 1.")] = None,
    character: Annotated[int | None, typer.Argument(help="From 1.")] = None,
    symbol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Stands in for the character, or the position."),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What workspaceSymbol looks for.")
    ] = None,
    session: SessionOption = None,
) -> None:
    """Run the agent's `lsp` tool. Exit 0: answered, 1: failed."""
    raise typer.Exit(fast_path.run("query", **context.params))


def edited(files: Files, session: SessionOption = None) -> None:
    """Report that files changed or are gone, and print their diagnostics block, if any."""
    fast_path.run("edited", session, files)


def turn(session: SessionOption = None) -> None:
    """Report that the model is about to be called, and print the injection that is due, if any."""
    fast_path.run("turn", session)
