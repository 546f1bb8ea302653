"""Finding the Kotlin compiler that is closest to a build's own."""

import os
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ..jvm.source_sets import SourceSet
from ..jvm.tools import on_search_path

_LIBRARY = re.compile(r"kotlin-stdlib(-\d.*)?\.jar")
# In Maven's repository or Gradle's cache. The latter has a folder for each file's hash.
_FETCHED_LIBRARY = re.compile(
    r"(?P<group>.*/org[./]jetbrains[./]kotlin)/kotlin-stdlib/(?P<version>\d+\.\d+[^/]*)/.*\.jar"
)
_FETCHED_PARTS = "kotlin-compiler", "kotlin-compiler-embeddable", "kotlin-daemon-embeddable"
_OLDEST_LANGUAGE = 1, 9


class Toolchain(Struct, frozen=True):
    """The `jars` that the compiler runs on, and its `flags` for the build's version of Kotlin."""

    jars: list[str]
    flags: list[str] = []
    # Why its errors may not be the build's.
    shortfall: str | None = None

    def with_library(self, own: SourceSet) -> SourceSet:
        """The set, with the compiler's standard library unless it has one."""
        if _libraries(own.classpath):
            return own
        return replace(own, classpath=[*own.classpath, *_libraries(self.jars)[:1]])


def find(sets: list[SourceSet], server: str, env: Mapping[str, str]) -> Toolchain:
    """The compiler that the build has fetched; else the newer of `kotlinc` and the server's."""
    programs = filter(None, (on_search_path("kotlinc", env), server))
    if not (installed := max(map(_jars_of, programs), key=_version_of)):
        raise OSError("no Kotlin compiler lies beside it, and `kotlinc` is not on PATH")
    entries = (entry for each in sets if each.module for entry in each.classpath)
    libraries = filter(None, map(_FETCHED_LIBRARY.fullmatch, entries))
    if not (library := max(libraries, key=lambda each: _release(each["version"]), default=None)):
        return Toolchain(installed)
    folders = (Path(library["group"], part, library["version"]) for part in _FETCHED_PARTS)
    own = [str(jar) for each in folders for jar in each.rglob(f"*{library['version']}.jar")]
    if _version_of(own):
        helpers = (each for each in _jars_of(server) if "kotlin-compiler" not in Path(each).name)
        return Toolchain([*own, library[0], *helpers])
    wanted, found = max(_release(library["version"]), _OLDEST_LANGUAGE), _version_of(installed)
    if wanted <= found:
        return Toolchain(installed, ["-language-version", ".".join(map(str, wanted))])
    older = f"the compiler is older than the build's; put `kotlinc` {library['version']} on PATH"
    return Toolchain(installed, ["-Xskip-metadata-version-check"], older)


def _jars_of(program: str) -> list[str]:
    """Those in the `lib` folder that has the compiler. A package may put a script in front."""
    home = Path(program).resolve().parents[1]
    places = "lib", "libexec/lib", "libexec/kotlin*/lib"
    compilers = (jar for each in places for jar in home.glob(f"{each}/kotlin-compiler*.jar"))
    compiler = next(compilers, None)
    return sorted(map(str, compiler.parent.glob("*.jar"))) if compiler else []


def _libraries(jars: list[str]) -> list[str]:
    return [each for each in jars if _LIBRARY.fullmatch(os.path.basename(each))]


def _version_of(jars: list[str]) -> tuple[int, ...]:
    """That of the compiler among them; empty if there is none."""
    for each in (jar for jar in jars if "kotlin-compiler" in os.path.basename(jar)):
        with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(each) as jar:
            return _release(jar.read("META-INF/compiler.version").decode())
    return ()


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
