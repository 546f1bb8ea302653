"""`lsptape query`. fast_path.py runs it."""

from typing import Annotated

import typer

from ...replay.model.operations import OPERATIONS
from . import fast_path
from .options import SessionOption

File = Annotated[str | None, typer.Argument(metavar="FILE", help="Or FILE:LINE:CHARACTER.")]
Line = Annotated[int | None, typer.Argument(metavar="LINE", help="From 1.")]
Character = Annotated[int | None, typer.Argument(metavar="CHARACTER", help="From 1.")]
Symbol = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A name, in place of CHARACTER, or also of LINE and FILE."),
]
NewName = Annotated[
    str | None, typer.Option(metavar="NAME", help="For rename the name, for moveFile the path.")
]


def query(
    context: typer.Context,
    operation: Annotated[
        str, typer.Argument(metavar="OPERATION", help=f"One of {', '.join(OPERATIONS)}.")
    ],
    file: File = None,
    line: Line = None,
    character: Character = None,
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
    """Ask a language server, as the agent's `lsp` tool does. It changes no file.

    lsptape query hover src/cart.ts 9 21
    lsptape query findReferences --symbol Cart.total
    lsptape query workspaceSymbol --query total
    lsptape query diagnostics

    Exit 0: answered. 1: failed.
    """
    raise typer.Exit(fast_path.run("query", **context.params))
