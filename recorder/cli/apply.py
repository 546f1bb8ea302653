"""`lsptape apply`. fast_path.py runs it."""

from typing import Annotated

import typer

from ...replay.model.operations import EDITS
from . import fast_path
from .options import SessionOption
from .query import Character, File, Line, NewName, Symbol


def apply(
    context: typer.Context,
    operation: Annotated[
        str, typer.Argument(metavar="OPERATION", help=f"One of {', '.join(EDITS)}.")
    ],
    file: File = None,
    line: Line = None,
    character: Character = None,
    symbol: Symbol = None,
    query: Annotated[
        str | None, typer.Option(metavar="TITLE", help="The quick fix that codeAction applies.")
    ] = None,
    new_name: NewName = None,
    session: SessionOption = None,
) -> None:
    """Make an edit that `query` previews, in all files or none.

    lsptape apply rename --symbol Cart.total --new-name amount
    lsptape apply moveFile src/money.py --new-name src/parts/cash.py
    lsptape apply codeAction src/cart.ts --query 'Add import'

    Exit 0: made. 1: refused.
    """
    raise typer.Exit(fast_path.run("apply", **context.params))
