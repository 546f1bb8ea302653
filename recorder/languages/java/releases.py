"""An earlier Java's class library. javac's `--release` holds a build to it, and jdtls does not."""

import zipfile
from pathlib import Path

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def write_library(jdk: Path, release: int, jar: Path) -> bool:
    """Makes a jar of the release's declarations. Returns whether the JDK has any.

    It keeps each as `RELEASES/MODULE/CLASS.sig`, with one digit for each release that has it.
    """
    if not (symbols := jdk / "lib/ct.sym").exists():
        return False
    with zipfile.ZipFile(symbols) as known, zipfile.ZipFile(jar, "w") as library:
        for name in (each for each in known.namelist() if each.endswith(".sig")):
            releases, module, inner = name.split("/", 2)
            # Eclipse knows the system's library by the descriptor of `java.base`.
            is_wanted = inner != "module-info.sig" or module == "java.base"
            if is_wanted and _DIGITS[release] in releases:
                library.writestr(f"{inner.removesuffix('.sig')}.class", known.read(name))
        return bool(library.namelist())
