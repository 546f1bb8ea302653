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

from ....replay.model.paths import upwards
from ....replay.protocol.edits import moved
from ...lsp.refactoring import CannotMove, Move, Refactoring, Splice, blanked, requalify
from ...workspace.sources import read_if_possible
from .syntax import CHAIN, IMPORT, NAME, binds, exported, only_code, quoted_types

_MODULE_FILE = re.compile(r"(?:(?:^|/)__init__)?\.pyi?$", re.IGNORECASE)
_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg")


class PythonRefactoring(Refactoring):
    reserved = frozenset(keyword.kwlist)
    merges_overloads = True
    renames_naively = True

    def companions(self, move: Move) -> dict[str, str]:
        if posixpath.basename(move.old).startswith("__init__."):
            raise CannotMove(f"{move.old} makes its folder a package: move the folder")
        modules = _Modules(move)
        if rival := modules.rival():
            raise CannotMove(f"the module path {rival} is taken")
        if (name := modules.name_of(modules.new)) in sys.stdlib_module_names:
            raise CannotMove(f"the name `{name}` is taken by the standard library")
        stub = f"{move.old}i"
        return {stub: f"{move.new}i"} if move.old.endswith(".py") and stub in move.files else {}

    def follow(self, move: Move, paths: Iterable[str]) -> dict[str, list[Splice]]:
        modules = _Modules(move)
        found = {path: [*dict.fromkeys(_Importer(modules, path).splices())] for path in paths}
        return {path: splices for path, splices in found.items() if splices}

    def in_strings(self, move: Move, paths: Iterable[str]) -> Iterator[tuple[str, Splice]]:
        """As in the target of a mock, a dynamic import or an entry point."""
        name = _Modules(move).name_of(_module(move.old))
        ending = r"(?![\w-])" if "." in name else r"[.:]\w"
        pattern = re.compile(rf"""(?<=["']){re.escape(name)}{ending}""")
        for path in paths:
            for each in pattern.finditer(read_if_possible(move.root, path) or ""):
                yield path, Splice(*each.span(), "")

    def also_renamed(self, before: str, after: str, old: str, new: str) -> list[Splice]:
        """ty leaves the old name in `__all__`."""
        if not binds(only_code(before), old) or binds(only_code(after), old):
            return []
        return [Splice(*each.span(), new) for each in exported(before, old)]


class _Modules:
    """The workspace's modules, and their names before and after the move."""

    def __init__(self, move: Move) -> None:
        self.move = move
        self.old, self.new = _module(move.old), _module(move.new)
        self.name = posixpath.basename(self.old)
        sources = [path for path in move.files if _MODULE_FILE.search(path)]
        self._regular = set(map(_module, sources))
        self._all = self._regular.union(*map(upwards, set(map(posixpath.dirname, sources))))
        self._packages = {_module(path) for path in sources if "/__init__." in path}
        self._packages_after = set(map(self.after, self._packages))
        if "/__init__." in move.new:
            self._packages_after.add(self.new)

    def after(self, module: str) -> str:
        return moved({self.old: self.new}, module)

    def name_of(self, module: str) -> str:
        """The absolute name that a module at this path has, among today's packages."""
        root = self._root_of(f"{module}/", self._packages)
        return module.removeprefix(root).lstrip("/").replace("/", ".")

    def rival(self) -> str | None:
        """Another module that would hide the moved one, or be hidden by it."""
        files = self.move.files
        hiding = [each for each in upwards(self.new) if f"{each}.py" in files]
        if self.new in self._all and not self.old.startswith(f"{self.new}/"):
            hiding.append(self.new)
        return next((each for each in hiding if each != self.old), None)

    def find(self, name: str, importer: str) -> tuple[str, str] | None:
        """The root and the module that an absolute import means, if it is the workspace's."""
        if _first(name) in sys.stdlib_module_names:
            return None
        own = _above(self._packages, importer)
        folders = upwards(posixpath.dirname(importer) if own is None else own)
        roots = [each for folder in folders for each in (folder, posixpath.join(folder, "src"))]
        if (installed := _above(self._packages, f"{self.old}/")) is not None:
            roots.append(installed)
        candidates = [(root, posixpath.join(root, *name.split("."))) for root in roots]
        found = (c for known in (self._regular, self._all) for c in candidates if c[1] in known)
        return next(found, None)

    def source(self, name: str, importer: str) -> tuple[str | None, str] | None:
        """Like `find`, and also for a relative import, which has no root."""
        if not (dots := len(name) - len(name.lstrip("."))):
            return self.find(name, importer)
        steps = [".."] * dots + name[dots:].split(".")
        return None, posixpath.normpath(posixpath.join("/", importer, *steps))[1:]

    def gives(self, package: str, name: str, seen: tuple[str, ...] = ()) -> bool:
        """Whether `from package import name` means the module that moves."""
        if name != self.name or package in seen:
            return False
        if posixpath.join(package, name) == self.old:
            return not self._is_hidden(package, name)
        path = f"{package}/__init__.py" if package in self._packages else f"{package}.py"
        code = only_code(read_if_possible(self.move.root, path) or "") if package else ""
        return any(
            self.gives(found[1], name, (*seen, package))
            for each in IMPORT.finditer(code)
            if each["source"] and any(n[0] == name for n in NAME.finditer(each["names"]))
            if (found := self.source(each["source"], path))
        )

    def _is_hidden(self, package: str, name: str) -> bool:
        """Whether the package has something else by the name of its module."""
        code = only_code(read_if_possible(self.move.root, f"./{package}/__init__.py") or "")
        if re.search(rf"\b{re.escape(name)}\s+import\s+\*", code):
            code += "\n" + only_code(read_if_possible(self.move.root, f"{self.old}.py") or "")
        own = {".", posixpath.basename(package)}
        code = IMPORT.sub(lambda i: "" if _last(i["source"] or "") in own else i[0], code)
        return binds(code, name)

    def absolute(self, module: str, root: str | None = None) -> str:
        """A module's name after the move. `root` is where its name started from before."""
        new = self.after(module)
        below = [posixpath.relpath(f"/{each}", f"/{root}").split("/")[0] for each in (module, new)]
        in_no_package = _above(self._packages_after, f"{new}/") is None
        if root is None or below[1] == ".." or not (in_no_package or below[0] == below[1]):
            root = self._root_of(f"{new}/", self._packages_after)
        return _dotted(new.removeprefix(root).lstrip("/"))

    def relative(self, module: str, importer: str) -> str:
        """A module's name after the move: relative, if the importer is still in its package."""
        new, path = self.after(module), moved({self.move.old: self.move.new}, importer)
        folder = posixpath.dirname(path)
        shared = posixpath.commonpath([f"/{new}", f"/{folder}"])[1:]
        if len(shared) <= len(self._root_of(path, self._packages_after)):
            return self.absolute(module)
        dots = "." * (1 + folder.removeprefix(shared).count("/"))
        return dots + _dotted(new.removeprefix(shared).lstrip("/"))

    def _root_of(self, path: str, packages: set[str]) -> str:
        if (root := _above(packages, path)) is not None:
            return root
        return next(
            folder
            for folder in upwards(posixpath.dirname(path))
            if posixpath.basename(folder) in ("", "src")
            or any(f"{folder}/{name}" in self.move.files for name in _MARKERS)
        )


class _Binding(NamedTuple):
    """The module that a name stands for. It has a `root` if `import a.b` bound it."""

    statement: re.Match[str]
    module: str
    root: str | None = None


class _Importer:
    """One file's imports, and its uses of the modules that they bind."""

    def __init__(self, modules: _Modules, path: str) -> None:
        self._modules = modules
        self._path = path
        self._text = read_if_possible(modules.move.root, path) or ""
        may_quote = re.search(rf"""["'][^"'\n]*\b{re.escape(modules.name)}\.""", self._text)
        self._code = only_code(self._text, quoted_types(self._text) if may_quote else ())
        self._body = IMPORT.sub(lambda statement: blanked(statement[0]), self._code)
        self._bindings: dict[str, _Binding] = {}
        # After the move, each `a.b` of an `import a.b`.
        self._imported: set[str] = set()

    def splices(self) -> Iterator[Splice]:
        for statement in IMPORT.finditer(self._code):
            names = list(NAME.finditer(self._code, *statement.span("names")))
            if statement["source"]:
                yield from self._from_import(statement, names)
            else:
                yield from (s for name in names for s in self._plain_import(statement, name))
        for chain in CHAIN.finditer(self._body) if self._bindings else ():
            yield from self._use(chain)
        yield from self._own_exports()

    def _own_exports(self) -> Iterator[Splice]:
        """A package may name a module in `__all__` without importing it."""
        modules, (package, new) = self._modules, posixpath.split(self._modules.new)
        is_listing = _module(self._path) == package == posixpath.dirname(modules.old)
        if is_listing and not binds(self._code, modules.name):
            yield from (Splice(*each.span(), new) for each in exported(self._text, modules.name))

    def _plain_import(self, statement: re.Match[str], name: re.Match[str]) -> Iterator[Splice]:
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
        if name["alias"]:
            self._bindings[name["alias"]] = _Binding(statement, module)
            return
        if _first(new) != (top := _first(old)):
            self._require_free(_first(new))
        self._imported.add(new)
        self._bindings[top] = _Binding(statement, posixpath.join(root, top), root)

    def _require_free(self, name: str) -> None:
        """Raises `CannotMove` if the file has something of this name that an import would meet."""
        statements = (each for each in IMPORT.finditer(self._code) if not each["source"])
        if any(_first(n[0]) == name for each in statements for n in NAME.finditer(each["names"])):
            return
        if binds(self._code, name) or re.search(rf"(?<![\w.]){name}\b(?!=)", self._body):
            raise CannotMove(f"the name `{name}` is taken in {self._path}")

    def _from_import(
        self, statement: re.Match[str], names: list[re.Match[str]]
    ) -> Iterator[Splice]:
        modules, source, move = self._modules, statement["source"], self._modules.move
        if not (found := modules.source(source, self._path)):
            return
        (root, package), dots = found, source.startswith(".")

        def spell(module: str) -> str:
            return modules.relative(module, self._path) if dots else modules.absolute(module, root)

        leaving = None
        for name in names:
            if modules.gives(package, name["name"]) and modules.new != modules.old:
                leaving = name, spell(modules.old)
            else:
                module = posixpath.join(package, name["name"])
                self._bindings[name["alias"] or name["name"]] = _Binding(statement, module)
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
        yield self._insert(own, statement)
        if comma := re.compile(r"[ \t]*,\s*").match(self._text, name.end()):
            yield Splice(name.start(), comma.end(), "")
        else:
            yield Splice(names[names.index(name) - 1].end(), name.end(), "")

    def _insert(self, own: str, statement: re.Match[str]) -> Splice:
        """Puts a statement before another."""
        start = statement.start("all")
        before = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        return Splice(start, start, f"{own}; " if before.strip() else f"{own}\n{before}")

    def _rebind(self, name: re.Match[str], new: str) -> tuple[str, list[Splice]]:
        """How to import a module under its new name, and the uses that change with that.

        It keeps the old name as an alias wherever another could mean something else.
        """
        bound = name["alias"] or name["name"]
        if bound == new:
            return new, []
        is_kept = name["alias"] or exported(self._text, bound) or binds(self._code, new)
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
            if modules.gives(package, word):
                module = modules.old
                break
        else:
            module, end = binding.module, chain.start() + len(first)
        if (new := modules.after(module)) == module:
            if binding.root is not None:
                yield from self._import(first, binding)
        elif module != binding.module and new.startswith(inside := f"{binding.module}/"):
            yield Splice(chain.start(), end, f"{first}.{_dotted(new.removeprefix(inside))}")
        elif module != binding.module or binding.root is not None:
            yield Splice(chain.start(), end, name := modules.absolute(module, binding.root))
            if _first(name) not in map(_first, self._imported):
                self._require_free(_first(name))
            yield from self._import(name, binding)

    def _import(self, name: str, binding: _Binding) -> Iterator[Splice]:
        """Imports a module that a use needs, unless the file does."""
        if not any(f"{each}.".startswith(f"{name}.") for each in self._imported):
            self._imported.add(name)
            yield self._insert(f"import {name}", binding.statement)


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


def _first(name: str) -> str:
    return name.partition(".")[0]


def _last(source: str) -> str:
    return source.rpartition(".")[2] or source
