"""The build's compile flags: whether clangd knows them, and the copy of them that it is given."""

import glob
import json
import os
import posixpath
import re
import shlex
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ....replay.model.paths import upwards
from ....replay.protocol.uris import is_inside
from ...lsp.spec import Launch, ServerSpec, Site, Surroundings
from ...workspace.sources import read_if_possible
from .compilers import QUERY_DRIVER, Compilers
from .includes import is_source

FLAGS, SETTINGS = CLANGD_FILES = "compile_flags.txt", ".clangd"
DATABASES = "compile_commands.json", "build/compile_commands.json"

_NAMED_DATABASE = re.compile(r"""^[^#\n]*\bCompilationDatabase:[ \t]*["']?([^"'#,}\n]+)""", re.M)
_INCLUDE_FLAG = re.compile(r"(?<!\w)-(?:I|isystem|iquote)")
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "configure.ac", "BUILD.bazel", "binding.gyp")
_MAKE_FLAGS = re.compile(r"(?<!\w)-(?:[ID]\s*[\w$./]|std=|isystem)|\binclude\b|-config\b")
# Such as arm-none-eabi-gcc. Only the compiler itself can say where its system's headers are.
_CROSS_COMPILER = re.compile(r"\w+(?:-\w+)+-(?:gcc|g\+\+|cc|c\+\+)(?:-[\d.]+)?")
_WARNINGS_AS_ERRORS = re.compile(r"-Werror.*|-pedantic-errors")


class Command(NamedTuple):
    directory: str
    file: str
    arguments: list[str]

    @property
    def forced_includes(self) -> list[str]:
        flags = "-include", "-imacros"
        return [posixpath.basename(b) for a, b in pairwise(self.arguments) if a in flags]


def database_in(folder: str | Path) -> Path | None:
    return next(filter(Path.is_file, _places(folder)), None)


def _places(folder: str | Path) -> list[Path]:
    """Where a folder's database may be: first where its `.clangd` says."""
    named = _NAMED_DATABASE.findall(read_if_possible(str(folder), SETTINGS) or "")
    names = *(f"{each.strip()}/{DATABASES[0]}" for each in named), *DATABASES
    return [Path(folder, each) for each in names]


def flags_root(workspace: str, project: str) -> str:
    """The nearest folder with flags for all below it. A `.clangd` may only amend those."""
    folders = ((each, Path(workspace, each)) for each in upwards(project))
    flagged = (name for name, at in folders if database_in(at) or (at / FLAGS).exists())
    return next(flagged, project)


def commands(database: Path | None) -> dict[str, Command]:
    """A database's entries by the real paths of their files; none if it is unreadable."""
    try:
        return _commands(database.resolve(), database.stat().st_ctime_ns) if database else {}
    except OSError:
        return {}


@lru_cache(maxsize=8)
def _commands(database: Path, changed_at: int) -> dict[str, Command]:
    found = {}
    try:
        for each in json.loads(database.read_bytes()):
            folder = str(database.parent / each["directory"])
            words = [*map(str, each.get("arguments") or _split(each["command"]))] or ["cc"]
            file = os.path.join(folder, each["file"])
            found[os.path.realpath(file)] = Command(folder, file, words)
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    return found


def _split(command: str) -> list[str]:
    """shlex takes seconds over a large database, in which few commands quote anything."""
    return shlex.split(command) if re.search(r"""["'\\]""", command) else command.split()


def exclusion(workspace: str, path: str, text: str) -> str | None:
    """Where a build has flags that clangd is not given, its guesses yield false errors."""
    folders = [Path(workspace, each) for each in upwards(posixpath.dirname(path).strip("/"))]
    for folder in folders if is_inside(path) else ():
        if database := database_in(folder):
            is_header = not is_source(path)  # It gets the flags of a source.
            if is_header or os.path.realpath(f"{workspace}/{path}") in commands(database):
                return None
            return "compile_commands.json has no entry for it"
        if (folder / FLAGS).exists():
            return None
    settings = (read_if_possible(str(each), SETTINGS) or "" for each in folders)
    is_guessed = is_inside(path) and not any(map(_INCLUDE_FLAG.search, settings))
    if is_guessed and any(map(_sets_flags, folders)):
        return (
            "its flags are unknown without a compile_commands.json, which CMake or Bear can write"
        )
    return None


def _sets_flags(folder: Path) -> bool:
    makefile = read_if_possible(str(folder), "Makefile") or ""
    return bool(_MAKE_FLAGS.search(makefile)) or any((folder / n).exists() for n in _BUILD_FILES)


def fit_to_database(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    places = _places(Path(around.workspace, around.folder))
    spec = replace(spec, rests_on=tuple(glob.escape(str(each)) for each in places))
    return _hold_back_compilers(spec, around)


def _hold_back_compilers(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Lets clangd run the build's cross compilers, unless a clone supplied or named them."""
    database = database_in(Path(around.workspace, around.folder))
    programs = {each.arguments[0] for each in commands(database).values()}
    crossing = sorted(p for p in programs if _CROSS_COMPILER.fullmatch(posixpath.basename(p)))
    if not (database and crossing):
        return spec
    cloned = [str(database)] if around.is_tracked(str(database)) is not False else []
    supplied = [each for each in crossing if "/" in each]
    paths = (Path(around.workspace, around.folder, each) for each in (*cloned, *supplied))
    if cause := around.waiting_for_trust(paths):
        return replace(spec, launches=tuple(replace(e, withheld=cause) for e in spec.launches))
    folders = [*filter(os.path.isabs, around.env.get("PATH", "").split(os.pathsep))]
    allowed = dict.fromkeys(os.path.join(f, each) for each in crossing for f in folders or ["/"])
    flag = QUERY_DRIVER + ",".join(allowed)
    launches = (replace(each, command=with_flags(each.command, flag)) for each in spec.launches)
    return replace(spec, launches=tuple(launches))


def with_flags(command: tuple[str, ...], *flags: str) -> tuple[str, ...]:
    """Adds the flags that the command lacks. clangd refuses one that is given twice."""
    given = {word.partition("=")[0].lstrip("-") for word in command}
    return *command, *(each for each in flags if each.partition("=")[0].lstrip("-") not in given)


def copy_database(site: Site, launch: Launch, search_path: str) -> bool:
    """Writes the database in `scratch`, since clangd keeps its index beside it. False: none."""
    real, project = (each.removeprefix(site.base) for each in (site.workspace, site.project))
    if database := database_in(project):
        given = [*commands(database).values()]
    elif "fallbackFlags" in (launch.options or {}) or Path(project, FLAGS).exists():
        return False
    else:  # clangd gives each file the flags of the nearest entry, less another language's `-std`.
        given = [Command(project, "unbuilt.cpp", ["cc", "unbuilt.cpp"])]
    entries, compilers = [], Compilers(launch, search_path)
    for directory, file, arguments in given:
        arguments = compilers.with_defaults(arguments, file)
        if not any("clang" in posixpath.basename(each) for each in arguments[:2]):
            # Clang has warnings that the build's compiler lacks.
            arguments = [each for each in arguments if not _WARNINGS_AS_ERRORS.fullmatch(each)]
        if site.base:
            inside = re.compile(rf"{re.escape(real)}(?=/|$)")
            directory, file, *arguments = (
                inside.sub(lambda _: site.workspace, each) for each in (directory, file, *arguments)
            )
        entries.append({"directory": directory, "file": file, "arguments": arguments})
    os.makedirs(site.scratch, mode=0o700, exist_ok=True)
    copy = Path(site.scratch, DATABASES[0])
    copy.unlink(missing_ok=True)  # An earlier release left a link to the original here.
    copy.write_text(json.dumps(entries))
    return True
