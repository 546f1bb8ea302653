"""Python's part in a rename or a move.

No server follows a module into another package, and ty leaves `from package import module` and
`package.module.name` behind. Servers know more of the search path, so they are still asked.

A *module* here is a path without `.py` or `/__init__.py`, and a *root* a folder that imports start
from.
"""

import keyword
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....replay.protocol.edits import moved
from ...lsp.refactoring import CannotMove, Move, Refactoring, Splice, blanked, requalify
from ...workspace.sources import read_if_possible
from ...workspace.tree import upwards

_MODULE_FILE = re.compile(r"(?:(?:^|/)__init__)?\.pyi?$", re.IGNORECASE)
_NOT_CODE = re.compile(
    r"""\#[^\r\n]*|(?:(?<!\w)(?P<format>[fFtT][rR]?|[rR][fFtT]))?"""
    r"""(?:(?P<long>'''|\"\"\")(?:\\.|[^\\])*?(?P=long)|(?P<short>['"])(?:\\.|[^\\\n])*?(?P=short))""",
    re.DOTALL,
)
_IMPORT = re.compile(
    r"(?:^|(?<=[:;]))[ \t]*(?P<all>(?:from\b[ \t]*(?P<source>[\w.]+)[\s\\]*)?\bimport\b"
    r"(?P<names>[ \t]*\([^)]*\)|(?:\\\r?\n|[^\r\n;])*))",
    re.MULTILINE,
)
_NAME = re.compile(r"(?P<name>[\w.]+)(?:\s+as\s+(?P<alias>\w+))?")
_CHAIN = re.compile(r"(?<![\w.])\w+(?:\.\w+)*")
_EXPORTS = re.compile(r"^__all__\b[^\[(\n]*(?:\[str\][^\[(\n]*)?[\[(][^\])]*", re.MULTILINE)
_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg")


class PythonRefactoring(Refactoring):
    reserved = frozenset(keyword.kwlist)
    merges_overloads = True

    def companions(self, move: Move) -> dict[str, str]:
        if posixpath.basename(move.old).startswith("__init__."):
            raise CannotMove(f"{move.old} makes its folder a package: move the folder")
        stub = f"{move.old}i"
        return {stub: f"{move.new}i"} if move.old.endswith(".py") and stub in move.files else {}

    def follow(self, move: Move, paths: Iterable[str]) -> dict[str, list[Splice]]:
        modules = _Modules(move)
        found = {path: list(_Importer(modules, path).splices()) for path in paths}
        return {path: splices for path, splices in found.items() if splices}

    def also_renamed(self, before: str, after: str, old: str, new: str) -> list[Splice]:
        """ty leaves the old name in `__all__`."""
        if not _binds(_code(before), old) or _binds(_code(after), old):
            return []
        return [Splice(*each.span(), new) for each in _exported(before, old)]


class _Modules:
    """The workspace's modules, and their names before and after the move."""

    def __init__(self, move: Move) -> None:
        self.move = move
        self._moves = {_module(move.old): _module(move.new)}
        sources = [path for path in move.files if _MODULE_FILE.search(path)]
        self._regular = set(map(_module, sources))
        self._all = self._regular.union(*map(upwards, set(map(posixpath.dirname, sources))))
        self._packages = {_module(path) for path in sources if "/__init__." in path}
        self._packages_after = set(map(self.after, self._packages))
        if "/__init__." in move.new:
            self._packages_after.add(_module(move.new))

    def after(self, module: str) -> str:
        return moved(self._moves, module)

    def find(self, name: str, importer: str) -> tuple[str, str] | None:
        """The root and the module that an absolute import means, if it is the workspace's."""
        if name.partition(".")[0] in sys.stdlib_module_names:
            return None
        own = _above(self._packages, importer)
        folders = upwards(posixpath.dirname(importer) if own is None else own)
        roots = [each for folder in folders for each in (folder, posixpath.join(folder, "src"))]
        if (installed := _above(self._packages, f"{_module(self.move.old)}/")) is not None:
            roots.append(installed)
        candidates = [(root, posixpath.join(root, *name.split("."))) for root in roots]
        found = (c for known in (self._regular, self._all) for c in candidates if c[1] in known)
        return next(found, None)

    def submodule(self, package: str, name: str) -> str | None:
        """The module that `from package import name` means, if that is the one that moves."""
        if (module := posixpath.join(package, name)) not in self._moves:
            return None
        code = _code(read_if_possible(self.move.root, f"./{package}/__init__.py") or "")
        if re.search(rf"\b{re.escape(name)}\s+import\s+\*", code):
            code += "\n" + _code(read_if_possible(self.move.root, f"{module}.py") or "")
        own = {".", posixpath.basename(package)}
        code = _IMPORT.sub(lambda i: "" if _last(i["source"] or "") in own else i[0], code)
        return None if _binds(code, name) else module

    def absolute(self, module: str, root: str | None = None) -> str:
        """A module's name after the move. `root` is where its name started from before."""
        new = self.after(module)
        below = [posixpath.relpath(f"/{each}", f"/{root}").split("/")[0] for each in (module, new)]
        in_no_package = _above(self._packages_after, f"{new}/") is None
        if root is None or below[1] == ".." or not (in_no_package or below[0] == below[1]):
            root = self._root_of(f"{new}/")
        return _dotted(new.removeprefix(root).lstrip("/"))

    def relative(self, module: str, importer: str) -> str:
        """A module's name after the move: relative, if the importer is still in its package."""
        new, path = self.after(module), moved({self.move.old: self.move.new}, importer)
        folder = posixpath.dirname(path)
        shared = posixpath.commonpath([f"/{new}", f"/{folder}"])[1:]
        if len(shared) <= len(self._root_of(path)):
            return self.absolute(module)
        dots = "." * (1 + folder.removeprefix(shared).count("/"))
        return dots + _dotted(new.removeprefix(shared).lstrip("/"))

    def _root_of(self, path: str) -> str:
        if (root := _above(self._packages_after, path)) is not None:
            return root
        return next(
            folder
            for folder in upwards(posixpath.dirname(path))
            if posixpath.basename(folder) in ("", "src")
            or any(f"{folder}/{name}" in self.move.files for name in _MARKERS)
        )


class _Binding(NamedTuple):
    """The module that a name stands for. It has a `root` if `import a.b` bound it."""

    module: str
    root: str | None = None


class _Importer:
    """One file's imports, and its uses of the modules that they bind."""

    def __init__(self, modules: _Modules, path: str) -> None:
        self._modules = modules
        self._path = path
        self._text = read_if_possible(modules.move.root, path) or ""
        self._code = _code(self._text)
        self._body = _IMPORT.sub(lambda statement: blanked(statement[0]), self._code)
        self._bindings: dict[str, _Binding] = {}

    def splices(self) -> Iterator[Splice]:
        for statement in _IMPORT.finditer(self._code):
            names = list(_NAME.finditer(self._code, *statement.span("names")))
            if statement["source"]:
                yield from self._from_import(statement, names)
            else:
                yield from (splice for name in names for splice in self._plain_import(name))
        for chain in _CHAIN.finditer(self._body) if self._bindings else ():
            yield from self._use(chain)

    def _plain_import(self, name: re.Match[str]) -> Iterator[Splice]:
        if not (found := self._modules.find(old := name["name"], self._path)):
            return
        root, module = found
        has_moved = self._modules.after(module) != module
        new = self._modules.absolute(module, root) if has_moved else old
        if has_moved and "." not in old and not name["alias"]:
            spelled, uses = self._rebind(name, new)
            yield from (Splice(*name.span(), spelled), *uses)
            return
        if new != old:
            yield Splice(*name.span("name"), new)
        top = old.partition(".")[0]
        binding = _Binding(module) if name["alias"] else _Binding(posixpath.join(root, top), root)
        self._bindings[name["alias"] or top] = binding

    def _from_import(
        self, statement: re.Match[str], names: list[re.Match[str]]
    ) -> Iterator[Splice]:
        modules, source, move = self._modules, statement["source"], self._modules.move
        if dots := len(source) - len(source.lstrip(".")):
            steps = [".."] * dots + source[dots:].split(".")
            root, package = None, posixpath.normpath(posixpath.join("/", self._path, *steps))[1:]
        elif found := modules.find(source, self._path):
            root, package = found
        else:
            return

        def spell(module: str) -> str:
            return modules.relative(module, self._path) if dots else modules.absolute(module, root)

        leaving = None
        for name in names:
            module = posixpath.join(package, name["name"])
            if modules.submodule(package, name["name"]) and modules.after(module) != module:
                leaving = name, spell(module)
            else:
                self._bindings[name["alias"] or name["name"]] = _Binding(module)
        is_carried = dots and moved({move.old: move.new}, self._path) != self._path
        new_source = spell(package) if is_carried or modules.after(package) != package else source
        if leaving:
            name, parent, last = leaving[0], *_split(leaving[1])
            spelled, uses = self._rebind(name, last)
            yield from uses
            if parent == new_source or (parent and len(names) == 1):
                new_source = parent
                yield Splice(*name.span(), spelled)
            else:
                own = f"from {parent} import {spelled}" if parent else f"import {spelled}"
                yield from self._take_out(statement, names, name, own)
                new_source = new_source if len(names) > 1 else source
        if new_source != source:
            yield Splice(*statement.span("source"), new_source)

    def _take_out(
        self, statement: re.Match[str], names: list[re.Match[str]], name: re.Match[str], own: str
    ) -> Iterator[Splice]:
        """Gives one of a statement's names its `own` statement."""
        start = statement.start("all")
        if len(names) == 1:
            yield Splice(start, start + len(statement["all"].rstrip()), own)
            return
        before = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        yield Splice(start, start, f"{own}; " if before.strip() else f"{own}\n{before}")
        if comma := re.compile(r"[ \t]*,\s*").match(self._text, name.end()):
            yield Splice(name.start(), comma.end(), "")
        else:
            yield Splice(names[names.index(name) - 1].end(), name.end(), "")

    def _rebind(self, name: re.Match[str], new: str) -> tuple[str, list[Splice]]:
        """How to import a module under its new name, and the uses that change with that.

        It keeps the old name as an alias wherever another could mean something else.
        """
        bound = name["alias"] or name["name"]
        if bound == new:
            return new, []
        is_kept = name["alias"] or _exported(self._text, bound) or _binds(self._code, new)
        uses = None if is_kept else requalify(self._body, bound, new)
        return (f"{new} as {bound}", []) if uses is None else (new, uses)

    def _use(self, chain: re.Match[str]) -> Iterator[Splice]:
        """Follows the move in a use such as `package.module.name`."""
        modules, (first, *rest) = self._modules, chain[0].split(".")
        if not (binding := self._bindings.get(first)):
            return
        module, end = binding.module, chain.start() + len(first)
        for word in rest if modules.after(module) == module else ():
            package, module, end = module, f"{module}/{word}", end + 1 + len(word)
            if modules.submodule(package, word):
                break
        else:
            module, end = binding.module, chain.start() + len(first)
        if (new := modules.after(module)) == module:
            return
        if binding.root is not None:
            yield Splice(chain.start(), end, modules.absolute(module, binding.root))
        elif new.startswith(inside := f"{binding.module}/"):
            yield Splice(chain.start(), end, f"{first}.{_dotted(new.removeprefix(inside))}")


def _module(path: str) -> str:
    return _MODULE_FILE.sub("", path)


def _above(packages: set[str], path: str) -> str | None:
    """The folder that holds the outermost package around a path."""
    around = [folder for folder in upwards(posixpath.dirname(path)) if folder in packages]
    return posixpath.dirname(around[-1]) if around else None


def _dotted(path: str) -> str:
    for name in filter(None, path.split("/")):
        if not name.isidentifier() or keyword.iskeyword(name):
            raise CannotMove(f"Python cannot import `{name}`")
    return path.replace("/", ".")


def _split(name: str) -> tuple[str, str]:
    """`..a.b` is `b` of `..a`, and `..a` is `a` of `..`."""
    last = name.rpartition(".")[2]
    parent = name.removesuffix(last)
    return parent.removesuffix(".") if parent.strip(".") else parent, last


def _last(source: str) -> str:
    return source.rpartition(".")[2] or source


def _code(text: str) -> str:
    """The text with its comments and strings blanked, but for what an f-string evaluates."""

    def blank(found: re.Match[str]) -> str:
        pieces = re.split(r"(\{[^{}]*\})", found[0]) if found["format"] else [found[0]]
        pieces[::2] = map(blanked, pieces[::2])
        return "".join(pieces)

    return _NOT_CODE.sub(blank, text)


def _binds(code: str, name: str) -> bool:
    """Whether the code imports the name, or defines it at its top level."""
    word = re.escape(name)
    imported = (n for i in _IMPORT.finditer(code) for n in _NAME.finditer(i["names"]))
    defined = rf"^(?:(?:async +)?def|class|type) +{word}\b|^{word} *[:=]"
    return any(name == (each["alias"] or each["name"]) for each in imported) or bool(
        re.search(defined, code, re.MULTILINE)
    )


def _exported(text: str, name: str) -> list[re.Match[str]]:
    quoted = re.compile(rf"""(?<=["']){re.escape(name)}(?=["'])""")
    return [m for each in _EXPORTS.finditer(text) for m in quoted.finditer(text, *each.span())]
