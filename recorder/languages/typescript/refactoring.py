"""TypeScript's part in a rename. Its servers take any text for a name."""

from ...lsp.refactoring import Refactoring

_KEYWORDS = (
    "break case catch class const continue debugger default delete do else enum export extends "
    "false finally for function if import in instanceof new null return super switch this throw "
    "true try typeof var void while with"
)


class TypeScriptRefactoring(Refactoring):
    reserved = frozenset(_KEYWORDS.split())
    members_may_be_reserved = True
    merges_overloads = True
