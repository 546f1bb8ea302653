"""Go's part in a move. gopls offers none, and an import path follows from a folder's alone."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from ....replay.protocol.edits import moved
from ...lsp.refactoring import CannotMove, Move, Refactoring, Splice, blanked, requalify
from ...workspace.sources import read_if_possible
from .builds import module_of

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
_CLAUSE = re.compile(r"^package[ \t]+(?P<name>\w+?)(?:_test)?\b", re.MULTILINE)
_IMPORTS = re.compile(r"(?:^|;)[ \t]*import\b[ \t]*(?:\([^)]*|.*)", re.MULTILINE)
_IMPORT = re.compile(
    r"""(?:(?!import\b)(?<!\w)(?P<alias>[\w.]+)[ \t]*)?["`](?P<path>[^"`\n]+)["`]"""
)
_MODULE = re.compile(r"""^module[\s("]+([^\s")]+)""", re.MULTILINE)
_KEYWORDS = (
    "break case chan const continue default defer else fallthrough for func go goto if import "
    "interface map package range return select struct switch type var"
)


class GoRefactoring(Refactoring):
    reserved = frozenset(_KEYWORDS.split())
    asks_about_moves = False

    def companions(self, move: Move) -> dict[str, str]:
        if module_of(move.root, move.old) != module_of(move.root, move.new):
            raise CannotMove("it would leave its module")
        old, new = map(posixpath.dirname, (move.old, move.new))
        if move.old in move.files and old != new:
            others = (path for path in _sources(move) if path != move.old)
            if any(posixpath.dirname(path) in (old, new) for path in others):
                raise CannotMove(
                    "gopls cannot move code between packages. Move a file within its folder, "
                    "or a package's whole folder"
                )
        return {}

    def follow(self, move: Move, paths: Iterable[str]) -> dict[str, list[Splice]]:
        module = module_of(move.root, move.old)
        declared = _MODULE.search(read_if_possible(move.root, f"./{module}/go.mod") or "")
        if module is None or not declared:
            return {}

        def import_path(path: str) -> str:
            below = posixpath.dirname(path).removeprefix(module).lstrip("/")
            return f"{declared[1]}/{below}".rstrip("/")

        packages, names = dict[str, str](), dict[str, tuple[str, str]]()
        for path in _sources(move):
            old, new = import_path(path), import_path(moved({move.old: move.new}, path))
            if old != new:
                packages[old] = new
                if self._follows_its_folder(move, path, *map(posixpath.basename, (old, new))):
                    names[old] = posixpath.basename(old), posixpath.basename(new)
        taken = cache(partial(_taken, move))
        found = {
            path: list(_splices(move, path, names.get(import_path(path)), packages, names, taken))
            for path in paths
        }
        return {path: splices for path, splices in found.items() if splices}

    def _follows_its_folder(self, move: Move, path: str, old: str, new: str) -> bool:
        """Whether a file's package is named after its folder, and can take the new one's name."""
        clause = _CLAUSE.search(_code(read_if_possible(move.root, path) or ""))
        is_a_name = new.isidentifier() and new not in (*self.reserved, "main", old)
        return bool(clause and clause["name"] == old != "main" and is_a_name)


def _splices(
    move: Move,
    path: str,
    own_name: tuple[str, str] | None,
    packages: dict[str, str],
    names: dict[str, tuple[str, str]],
    taken: Callable[[str, str], bool],
) -> Iterator[Splice]:
    """`packages` are the import paths that change, and `names` the packages' names that do."""
    text = read_if_possible(move.root, path) or ""
    code = _code(text)
    if own_name and (clause := _CLAUSE.search(code)) and clause["name"] == own_name[0]:
        yield Splice(*clause.span("name"), own_name[1])
    body = _CLAUSE.sub(lambda found: blanked(found[0]), code)
    for block in _IMPORTS.finditer(code):
        for each in _IMPORT.finditer(text, *block.span()):
            if each["path"] not in packages:
                continue
            if not each["alias"] and (name := names.get(each["path"])):
                is_taken, start = taken(posixpath.dirname(path), name[1]), each.start()
                uses = None if is_taken else requalify(body, *name)
                yield from [Splice(start, start, f"{name[0]} ")] if uses is None else uses
            yield Splice(*each.span("path"), packages[each["path"]])


def _taken(move: Move, folder: str, name: str) -> bool:
    """Whether a package may declare the name: then none of its files can import one like it."""
    paths = (path for path in _sources(move) if posixpath.dirname(path) == folder)
    texts = (read_if_possible(move.root, path) or "" for path in paths)
    codes = (_CLAUSE.sub("", _code(text)) for text in texts if name in text)
    return any(re.search(rf"(?<![\w.]){name}\b(?!\.)", code) for code in codes)


def _sources(move: Move) -> list[str]:
    return [path for path in move.files if path.endswith(".go")]


def _code(text: str) -> str:
    return _NOT_CODE.sub(lambda found: blanked(found[0]), text)
