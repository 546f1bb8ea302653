"""TypeScript's part in a rename or a move.

Its servers take any text for a name and any path for a file. They follow only the imports that they
resolve: not a stylesheet's, an image's or a mock's.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator

from ....replay.protocol.edits import moved
from ...lsp.refactoring import CannotMove, Move, Refactoring, Splice
from ...workspace.sources import read_if_possible

_KEYWORDS = (
    "break case catch class const continue debugger default delete do else enum export extends "
    "false finally for function if import in instanceof new null return super switch this throw "
    "true try typeof var void while with "
    "await implements interface let package private protected public static yield"
)
# What an import leaves out of a path.
_IMPLIED = re.compile(r"(?:/index)?\.[jt]sx?$")
_EXTENSION = re.compile(r"\.[cm]?[jt]sx?$")
_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`(?:\\.|[^`\\])*`|(["'])(?P<path>\.\.?/[^"'?\n]*)?(?:\\.|[^\\\n])*?\1""",
    re.DOTALL,
)
# What stands before a path that starts from its own file's folder.
_LOADER = re.compile(
    r"(?:\bfrom|\bimport|(?:\bimport|\brequire|\b(?:vi|jest)\.\w+|\bnew URL)\()\s*$"
)


class TypeScriptRefactoring(Refactoring):
    reserved = frozenset(_KEYWORDS.split())
    members_may_be_reserved = True
    merges_overloads = True

    def companions(self, move: Move) -> dict[str, str]:
        _require_own_import_path(move)
        return _declarations(move)

    def in_strings(self, move: Move, paths: Iterable[str]) -> Iterator[tuple[str, Splice]]:
        moves = {move.old: move.new} | _declarations(move)
        targets = _targets({path: moved(moves, path) for path in move.files})
        for path in paths:
            text = read_if_possible(move.root, path) or ""
            folder, later = map(posixpath.dirname, (path, moved(moves, path)))
            for string in (each for each in _NOT_CODE.finditer(text) if each["path"]):
                old = posixpath.normpath(posixpath.join(folder, string["path"]))
                new = targets.get(old)
                if new in (None, posixpath.normpath(posixpath.join(later, string["path"]))):
                    continue
                if _LOADER.search(text[max(0, string.start() - 80) : string.start()]):
                    spelled = posixpath.relpath(f"/{new}", f"/{later}")
                    start = "" if spelled.startswith("../") else "./"
                    yield path, Splice(*string.span("path"), start + spelled)
                elif new != old:
                    yield path, Splice(*string.span("path"), "")


def _declarations(move: Move) -> dict[str, str]:
    """The `.d.ts` file of a script that moves, with its new path."""
    old, new = (re.sub(r"\.js$", ".d.ts", path) for path in (move.old, move.new))
    return {old: new} if old != move.old and new != move.new and old in move.files else {}


def _targets(paths: dict[str, str]) -> dict[str, str]:
    """Given each file's path before and after the move, the same for each way to spell it."""
    spellings = (_IMPLIED, ""), (_EXTENSION, ""), (_EXTENSION, ".js")
    return {
        ending.sub(other, old): ending.sub(other, new)
        for ending, other in spellings
        for old, new in paths.items()
    } | paths


def _require_own_import_path(move: Move) -> None:
    """Refuses `a.ts` beside `a.tsx` or `a/index.ts`: an import can mean only one of them."""
    paths = {path: moved({move.old: move.new}, path) for path in move.files}
    modules = {path: _IMPLIED.sub("", new) for path, new in paths.items() if _IMPLIED.search(new)}
    arriving = {module for path, module in modules.items() if paths[path] != path}
    for path, module in modules.items():
        if paths[path] == path and module in arriving:
            raise CannotMove(f"the import path {module} is taken by {path}")
