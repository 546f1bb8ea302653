"""TypeScript's part in a rename or a move. Its servers take any text for a name, and any path."""

import re

from ....replay.protocol.edits import moved
from ...lsp.refactoring import CannotMove, Move, Refactoring

_KEYWORDS = (
    "break case catch class const continue debugger default delete do else enum export extends "
    "false finally for function if import in instanceof new null return super switch this throw "
    "true try typeof var void while with "
    "await implements interface let package private protected public static yield"
)
# What an import leaves out of a path.
_IMPLIED = re.compile(r"(?:/index)?\.[jt]sx?$")


class TypeScriptRefactoring(Refactoring):
    reserved = frozenset(_KEYWORDS.split())
    members_may_be_reserved = True
    merges_overloads = True

    def companions(self, move: Move) -> dict[str, str]:
        """Refuses `a.ts` beside `a.tsx` or `a/index.ts`: an import can mean only one of them."""
        paths = {path: moved({move.old: move.new}, path) for path in move.files}
        modules = {
            path: _IMPLIED.sub("", new) for path, new in paths.items() if _IMPLIED.search(new)
        }
        arriving = {module for path, module in modules.items() if paths[path] != path}
        for path, module in modules.items():
            if paths[path] == path and module in arriving:
                raise CannotMove(f"the import path {module} is taken by {path}")
        return {}
