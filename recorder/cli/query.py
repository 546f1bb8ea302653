"""`check`, `query`, `apply`, `edited` and `turn`: their help. fast_path.py runs them."""

from typing import Annotated

import typer

from ...replay.model.operations import EDITS, OPERATIONS
from . import fast_path
from .common import SessionOption

Files = Annotated[list[str], typer.Argument(metavar="FILE...")]
File = Annotated[str | None, typer.Argument()]
Count = Annotated[int | None, typer.Argument(help="From 1.")]
Symbol = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Stands in for the character, the position, or the file too."
    ),
]
NewName = Annotated[
    str | None, typer.Option(metavar="NAME", help="For rename the name, for moveFile the path.")
]


def check(files: Files, session: SessionOption = None) -> None:
    """Show diagnostics now, of all severities. Exit 0: no errors, 1: errors, 3: unknown."""
    raise typer.Exit(fast_path.run("check", session, files))


def query(
    context: typer.Context,
    operation: Annotated[str, typer.Argument(help=f"One of {', '.join(OPERATIONS)}.")],
    file: File = None,
    line: Count = None,
    character: Count = None,
    symbol: Symbol = None,
    query: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What workspaceSymbol looks for.")
    ] = None,
    new_name: NewName = None,
    offset: Annotated[
        int | None, typer.Option(metavar="ROWS", help="Continue a list after so many rows.")
    ] = None,
    session: SessionOption = None,
) -> None:
    """Run the agent's `lsp` tool, which changes no file. Exit 0: answered, 1: failed."""
    raise typer.Exit(fast_path.run("query", **context.params))


def apply(
    context: typer.Context,
    operation: Annotated[str, typer.Argument(help=f"One of {', '.join(EDITS)}.")],
    file: File = None,
    line: Count = None,
    character: Count = None,
    symbol: Symbol = None,
    query: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The quick fix that codeAction applies.")
    ] = None,
    new_name: NewName = None,
    session: SessionOption = None,
) -> None:
    """Make an edit that `query` previews, in all files or none. Exit 0: made, 1: refused."""
    raise typer.Exit(fast_path.run("apply", **context.params))


def edited(files: Files, session: SessionOption = None) -> None:
    """Report that files changed or are gone, and print their diagnostics block, if any."""
    fast_path.run("edited", session, files)


def turn(session: SessionOption = None) -> None:
    """Report that the model is about to be called, and print the injection that is due, if any."""
    fast_path.run("turn", session)
