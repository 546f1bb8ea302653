"""What the build's compiler assumes unless it is told otherwise, and clangd does not."""

import posixpath
import re
import shutil
import subprocess

from ....replay.model.file_names import extension
from ...lsp.spec import Launch
from .includes import CPP_SOURCES

QUERY_DRIVER = "--query-driver="

_NATIVE = re.compile(r"(?:cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?")
_YEAR = re.compile(r"#define (?:__cplusplus|__STDC_VERSION__) 20(\d\d)")
_SEARCH_LIST = re.compile(r"#include <\.\.\.> search starts here:\n((?: .*\n)*)")
_SECONDS = 20


class Compilers:
    """Runs only the cross compilers that a launch allows clangd, and native ones from PATH: a clone
    may have supplied the command that names one.
    """

    def __init__(self, launch: Launch, search_path: str) -> None:
        self._path = ":".join(filter(posixpath.isabs, search_path.split(":")))
        lists = (w.removeprefix(QUERY_DRIVER) for w in launch.command if w.startswith(QUERY_DRIVER))
        self._allowed = {each for listed in lists for each in listed.split(",")}
        self._flags: dict[tuple[str, str], list[str]] = {}

    def with_defaults(self, arguments: list[str], file: str) -> list[str]:
        """A command with its compiler's defaults as the first flags, which its own overrule."""
        (program, *flags), suffix = arguments, extension(file)
        if suffix not in (".c", *CPP_SOURCES) or any(each.startswith("-x") for each in flags):
            return arguments
        key = program, "c" if suffix == ".c" and "++" not in posixpath.basename(program) else "c++"
        if key not in self._flags:
            self._flags[key] = self._defaults(*key)
        return [program, *self._flags[key], *flags]

    def _defaults(self, program: str, language: str) -> list[str]:
        is_native = _NATIVE.fullmatch(name := posixpath.basename(program))
        compiler = shutil.which(name if is_native else program, path=self._path)
        if not compiler or not (is_native or compiler in self._allowed):
            return []
        ran = subprocess.run(
            [compiler, "-x", language, "-dM", "-E", "-v", "-"],
            stdin=subprocess.DEVNULL,
            env={"PATH": self._path},
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
        standards = (f"gnu{language[1:]}{year}" for year in _YEAR.findall(ran.stdout))
        # clangd 14 asks a cross compiler for these too, but only for a file that has an entry.
        folders = "" if is_native else "".join(_SEARCH_LIST.findall(ran.stderr))
        return [
            # Before version 18, clang has only the draft's name for C23.
            *(f"-std={'gnu2x' if each == 'gnu23' else each}" for each in standards),
            *(f"-idirafter{each.strip()}" for each in folders.splitlines()),
        ]
