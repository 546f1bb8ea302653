"""The files of a project on which a server's answer can depend.

In Python and JavaScript those are what the document imports, step by step. In any other language
they are all the files of that language. Where a name could mean several files, each one counts.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property, lru_cache

from ..model.file_names import extension, is_code
from ..model.paths import upwards
from .matching import Texts
from .project import ProjectFiles
from .settings_files import is_settings_file

PYTHON, JAVASCRIPT = ".py", ".js"
_LANGUAGES = {
    each: kin.split()[0]
    for kin in (
        ".py .pyi",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro",
        ".c .h .cc .cpp .cxx .hh .hpp .hxx .c++ .h++ .inc .inl .ipp .tpp .tcc .def .m .mm",
        ".java .kt .scala",
        ".css .scss .less",
        ".sh .bash",
        ".yaml .yml",
        ".json .jsonc",
        ".html .htm",
        ".md .markdown",
        ".php .phtml",
        ".rb .rake .gemspec",
        ".f90 .f95 .f03 .f08 .f .for",
        ".tf .tfvars",
    )
    for each in kin.split()
}
# These define symbols too, although `is_code` leaves them out.
_MORE_PROGRAMS = ".proto", ".tf", ".f90", ".cmake"
_TEST = re.compile(
    r"(?:^|/)(?:tests?/|spec/|__tests__/|test_|conftest\.)[^/]*$"
    r"|(?:[._-](?:tests?|spec)|Tests?)\.\w+$"
)
# A pattern that starts with a word is found many times as fast as one that starts with `\b`.
_FROM = re.compile(r"from(?<!\wfrom)[ \t]+[\w.]+(?=[ \t]+import\b)")
_IMPORT = re.compile(r"import(?<!\wimport)\b(?:[ \t]*\([^)]*|(?:\\\n|.)*)")
_SPECIFIER = re.compile(r"""\b(?:from|import|require|path *=)[\s(]*["'`]([^"'`\n]+)""")
_MODULE_SYNTAX = re.compile(
    r"^[ \t]*(?:import|export)\b(?!\()|\brequire\(|\bexports\b", re.MULTILINE
)
_AUGMENTATION = re.compile(r"\bdeclare +(?:global|module)\b")
_ALIASES = re.compile(r'"(?:paths|imports)"\s*:')
_EXTENDS = re.compile(r'"extends"\s*:\s*(\[[^]]*|"[^"]*")')
_PACKAGE_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"')
_PACKAGE = re.compile(r"(?:@[^/]*/)?[^/]*")
# `a.d.ts` is the module `a`, which its test `a.test.ts` is not.
_STEM = re.compile(r"[^.]*(?:.*\.(?:test|spec)\b)?")


@lru_cache(4096)
def language_of(path: str) -> str:
    """Its main extension. A file with none is alone with those of its name."""
    return _LANGUAGES.get(suffix := extension(path), suffix or posixpath.basename(path))


class _Index:
    """What follows from the names of a project's files. It lasts until one comes or goes."""

    def __init__(self, files: frozenset[str], known: frozenset[str]) -> None:
        self._files = files
        self.python_imports = lru_cache(4096)(lambda *file: frozenset(self._python_imports(*file)))
        self.by_language: dict[str, list[str]] = defaultdict(list)
        self.by_folder: dict[str, list[str]] = defaultdict(list)
        self.by_module: dict[str, list[str]] = defaultdict(list)
        for path in files | known:
            folder, _, name = path.rpartition("/")
            self.by_folder[folder].append(path)
            if not name.startswith("."):
                self.by_language[language_of(path)].append(path)
                self.by_module[_module(path).rpartition("/")[2]].append(path)

    def _python_imports(self, importer: str, text: str) -> Iterator[str]:
        """A package's module is reached from inside that package, or through the package's name."""
        own = list(upwards(posixpath.dirname(importer)))
        names = _imported_names(text)
        for name in {*names, "__builtins__", *map(posixpath.basename, own)}:
            for path in self.by_module.get(name, ()):
                module = _module(path)
                package = posixpath.dirname(module)
                is_named = name in names and (
                    package in own
                    or posixpath.basename(package) in names
                    or f"{package}/__init__.py" not in self._files
                )
                if language_of(path) == PYTHON and (is_named or module in (*own, "__builtins__")):
                    yield path


_index_of = lru_cache(2)(_Index)


class Dependencies:
    """`known` are files that were there at some time. They are named even if they are gone."""

    def __init__(self, project: ProjectFiles, known: Collection[str]) -> None:
        self._project = project
        self._has_aliases = cache(self._find_aliases)
        self._index = _index_of(frozenset(project.files), frozenset(known))
        self._texts: Texts = {}
        self._found: dict[tuple[str | None, re.Pattern[str] | None], set[str]] = {}

    def of(self, document: str | None, texts: Texts, search: re.Pattern[str] | None) -> set[str]:
        """The files that an answer about a document can depend on.

        `texts` are those of the open files. A file in which `search` finds something counts too.

        A test may be the suite's own code, so it counts only if an import leads to it, or from it
        to the document in a search.
        """
        if texts != self._texts:
            self._texts, self._found = dict(texts), {}
        if (document, search) not in self._found:
            self._found[document, search] = self._find(document, texts, search)
        return self._found[document, search]

    def _find(self, document: str | None, texts: Texts, search: re.Pattern[str] | None) -> set[str]:
        sources = self.sources(document)
        found = {document} if document else set()
        others = {path for path in sources if not _is_test(path, document or "")}
        if search:
            hits = (path for path in sources if search.search(self._project.text(path)))
            found |= {
                path
                for path in hits
                if path in others or any(document in each for each in self._imports(path, texts))
            }
        if document and language_of(document) == JAVASCRIPT:
            found |= {path for path in others if _is_global(path, self._project.text(path))}
        elif document and language_of(document) != PYTHON:
            found |= others
        waiting, followed = list(found), set[frozenset[str]]()
        while waiting:
            for imported in set(self._imports(waiting.pop(), texts)) - followed:
                followed.add(imported)
                waiting += imported - found
                found |= imported
        present = (path for path in found if path == document or path in self._project.files)
        return found | self.settings(present)

    def sources(self, document: str | None) -> list[str]:
        """All the files in a document's language; with none, in any programming language."""
        if document:
            return self._index.by_language.get(language_of(document), [])
        return [
            path
            for language, paths in self._index.by_language.items()
            if language in _MORE_PROGRAMS or is_code(f"name{language}")
            for path in paths
        ]

    def settings(self, paths: Iterable[str]) -> set[str]:
        """The settings files in the folders of these files, above them, and those they extend."""
        places = {(path.rpartition("/")[0], language_of(path)) for path in paths}
        above = {(folder, language) for start, language in places for folder in upwards(start)}
        found = {
            path
            for folder, language in above
            for path in self._index.by_folder.get(folder, ())
            if is_settings_file(path, language)
        }
        while bases := {base for path in found for base in self._extended(path)} - found:
            found |= bases
        return found

    def _extended(self, path: str) -> Iterator[str]:
        for name in "".join(_EXTENDS.findall(self._project.text(path))).split('"')[1::2]:
            base = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            beside = self._index.by_folder.get(posixpath.dirname(base), ())
            yield from (each for each in (base, f"{base}.json") if each in beside)

    def _imports(self, path: str, texts: Texts) -> Iterator[frozenset[str]]:
        """What a file imports, in groups. Many files may share one large group."""
        text = texts[path] if path in texts else self._project.text(path)
        if (language := language_of(path)) == PYTHON:
            yield self._index.python_imports(path, text)
        elif language == JAVASCRIPT:
            for specifier in _specifiers(text):
                yield from self._specified(posixpath.dirname(path), specifier)

    def _specified(self, folder: str, specifier: str) -> Iterator[frozenset[str]]:
        """Under aliases, a specifier could mean any script. Else it names a file or a package."""
        if not specifier.startswith("."):
            names = posixpath.basename(_module(specifier)), _PACKAGE.findall(specifier)[0]
            for name in [""] if self._has_aliases(folder) else filter(None, names):
                yield self._scripts_by_name.get(name, frozenset())
            return
        target = posixpath.normpath(posixpath.join(folder, specifier))
        target = "" if target == "." else target
        yield frozenset(
            path
            for module in (_module(target), target)  # A file, or a folder with an index.
            for path in self._index.by_module.get(posixpath.basename(module), ())
            if path == target or (language_of(path) == JAVASCRIPT and _module(path) == module)
        )

    def _find_aliases(self, folder: str) -> bool:
        settings = self.settings([posixpath.join(folder, "index.js")])
        return any(_ALIASES.search(self._project.text(path)) for path in settings)

    @cached_property
    def _scripts_by_name(self) -> dict[str, frozenset[str]]:
        """Each script but the tests is under its name, its folders', its packages', and ""."""
        found, packages = defaultdict(list), cache(self._package_names)
        for path in self._index.by_language.get(JAVASCRIPT, ()):
            if not _is_test(path, ""):
                for name in ("", *_module(path).split("/"), *packages(posixpath.dirname(path))):
                    found[name].append(path)
        return {name: frozenset(paths) for name, paths in found.items()}

    def _package_names(self, folder: str) -> list[str]:
        texts = (self._project.text(posixpath.join(f, "package.json")) for f in upwards(folder))
        return [found[1] for found in map(_PACKAGE_NAME.search, texts) if found]


def _module(path: str) -> str:
    """The path by which a file is imported: with no extension, and as its folder if it is that."""
    folder, slash, name = path.rpartition("/")
    stem, index = _STEM.findall(name)[0], "__init__" if language_of(name) == PYTHON else "index"
    return folder if stem == index else folder + slash + stem


def _is_test(path: str, document: str) -> bool:
    """Samples may lie in a folder of tests, so beside the document only a file's name counts."""
    folder, _, name = path.rpartition("/")
    is_beside = bool(document) and folder == posixpath.dirname(document)
    return is_code(path) and bool(_TEST.search(name if is_beside else path))


@lru_cache(4096)
def _imported_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", " ".join(_FROM.findall(text) + _IMPORT.findall(text))))


@lru_cache(4096)
def _specifiers(text: str) -> frozenset[str]:
    return frozenset(_SPECIFIER.findall(text))


@lru_cache(4096)
def _is_global(path: str, text: str) -> bool:
    """Whether what it declares needs no import."""
    return ".d." in path or not _MODULE_SYNTAX.search(text) or bool(_AUGMENTATION.search(text))
