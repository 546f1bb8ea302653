"""An earlier Java's class library. javac's `--release` holds a build to it, and jdtls does not."""

import zipfile
from collections import defaultdict
from pathlib import Path

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def write_library(jdk: Path, release: int, as_modules: bool, folder: Path) -> list[Path]:
    """Makes a jar of the release's declarations, or one for each module; none if the JDK has none.

    It keeps each as `RELEASES/MODULE/CLASS.sig`, with one digit for each release that has it.
    """
    if not (symbols := jdk / "lib/ct.sym").exists() or (as_modules and release < 9):
        return []
    jars = defaultdict[Path, dict[str, str]](dict)
    with zipfile.ZipFile(symbols) as known:
        for name in (each for each in known.namelist() if each.endswith(".sig")):
            releases, module, inner = name.split("/", 2)
            # Eclipse knows the system's library by the descriptor of `java.base`.
            is_wanted = as_modules or inner != "module-info.sig" or module == "java.base"
            if is_wanted and _DIGITS[release] in releases:
                jar = folder / f"{module if as_modules else 'java'}-{release}.jar"
                jars[jar][f"{inner.removesuffix('.sig')}.class"] = name
        for jar, classes in jars.items():
            with zipfile.ZipFile(jar, "w") as library:
                for inner, name in classes.items():
                    library.writestr(inner, known.read(name))
    return [*jars]
