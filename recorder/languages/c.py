"""C and C++: clangd."""

import json
import os
import posixpath
import re
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from ...replay.model.events import Json
from ...replay.model.file_names import extension
from ...replay.protocol.uris import is_inside
from ..lsp.diagnostics import Checker
from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.imports import ImportStyle
from ..workspace.sources import read_if_possible
from ..workspace.tree import upwards

_CLANGD_FILES = ("compile_commands.json", "compile_flags.txt", ".clangd")
_DATABASES = ("compile_commands.json", "build/compile_commands.json")
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "configure.ac", "BUILD.bazel", "binding.gyp")
_MAKE_FLAGS = re.compile(r"(?<!\w)-(?:[ID]\s*[\w$./]|std=|isystem)|\binclude\b|-config\b")
_HEADERS = ".h", ".hpp"
_INCLUDE = re.compile(r"""^[ \t]*#[ \t]*include[ \t]*["<](?:[^">\n]*/)?([^">\n]+)""", re.MULTILINE)
# What clang says where a declaration or a macro is missing.
_LACKS_A_NAME = re.compile(
    r"unknown_typename|undeclared_|no_template|expected_fn_body|ident_list_in_fn|-Wimplicit-"
)


class ClangdChecker(Checker):
    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        """clangd compiles a header alone. Only one that is included first is sure to allow that."""
        codes = (str(each.get("code")) for each in diagnostics)
        if extension(path) not in _HEADERS or not any(map(_LACKS_A_NAME.match, codes)):
            return None
        header = Path(self.server.client.workspace, path)
        near = (*header.parent.glob("*"), *header.parent.parent.glob(f"*/{header.stem}.c*"))
        others = (str(each) for each in near if each != header and C.covers(str(each)))
        includes = [_INCLUDE.findall(read_if_possible("/", each) or "") for each in others]
        if not any(includes) or any(names[:1] == [header.name] for names in includes):
            return None
        return "it uses names that it does not declare, which the files that include it may supply"


def exclusion(workspace: str, path: str, text: str) -> str | None:
    """Where a build has flags that clangd is not given, its guesses yield false errors."""
    folders = [Path(workspace, each) for each in upwards(posixpath.dirname(path).strip("/"))]
    for folder in folders if is_inside(path) else ():
        for database in filter(Path.is_file, map(folder.joinpath, _DATABASES)):
            is_header = extension(path) in _HEADERS  # It gets the flags of a source.
            compiled = _compiled(database, database.stat().st_ctime_ns)
            if is_header or os.path.realpath(f"{workspace}/{path}") in compiled:
                return None
            return "compile_commands.json has no entry for it"
        if any((folder / name).exists() for name in _CLANGD_FILES):
            return None
    if is_inside(path) and any(map(_sets_flags, folders)):
        return (
            "its flags are unknown without a compile_commands.json, which CMake or Bear can write"
        )
    return None


@lru_cache(maxsize=8)
def _compiled(database: Path, changed_at: int) -> set[str]:
    """The real paths of the files in a compilation database; none if it is unreadable."""
    try:
        entries = json.loads(database.read_bytes())
        return {
            os.path.realpath(database.parent / each["directory"] / each["file"]) for each in entries
        }
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def _sets_flags(folder: Path) -> bool:
    makefile = read_if_possible(str(folder), "Makefile") or ""
    return bool(_MAKE_FLAGS.search(makefile)) or any((folder / n).exists() for n in _BUILD_FILES)


def clangd_index(launch: Launch, site: Site) -> Launch:
    """clangd writes its index beside the compilation database, so it gets a link to that."""
    for name in _DATABASES:
        if (database := Path(site.project, name)).exists():
            link = Path(site.scratch, database.name)
            link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(database)
            flag = f"--compile-commands-dir={site.scratch}"
            return replace(launch, command=(launch.command[0], flag, *launch.command[1:]))
    return launch


C = ServerSpec(
    "c",
    {".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp"},
    (
        Launch(
            ("clangd",),
            fit=clangd_index,
            nudge={"forceRebuild": True},
            pushes_once=True,
            excludes=exclusion,
            checker=ClangdChecker,
        ),
    ),
    install="install clangd from your system's packages",
    markers=_CLANGD_FILES,
    imports=ImportStyle(re.compile(r"#\s*include.*")),
    restart_triggers=(*_CLANGD_FILES, "build/compile_commands.json"),
    sample={"planted.c": "int count(void) { return undefined_name; }\n"},
)
