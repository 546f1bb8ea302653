"""The folders that hold libraries. In a cassette each is a named root, such as `python-stdlib`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

EXTERNAL = "/external"

# Other folders named `go/src` hold people's own projects.
_GO_PACKAGES = (
    "archive|bufio|builtin|bytes|cmp|compress|container|context|crypto|database|debug|embed|"
    "encoding|errors|expvar|flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|"
    "net|os|path|plugin|reflect|regexp|runtime|slices|sort|strconv|strings|structs|sync|syscall|"
    "testing|text|time|unicode|unique|unsafe|weak"
)


class Library(NamedTuple):
    """`pattern` knows its folder by the end of its path. `globs` find it below a prefix."""

    pattern: str
    globs: tuple[str, ...]


# The first that matches counts, as some lie inside others.
LIBRARIES = {
    "node-modules": Library(
        "node_modules",
        ("node_modules", "lib/node_modules", "node_modules/*/node_modules",
         "lib/node_modules/*/node_modules", "node_modules/.pnpm/node_modules"),
    ),
    "python-packages": Library(
        "(?:site|dist)-packages",
        ("lib*/python3*/*-packages", ".venv/lib/python3*/site-packages"),
    ),
    "python-stdlib": Library(r"lib(?:64)?/python3\.\d+t?", ("lib*/python3.*",)),
    "ty-typeshed": Library("ty/vendored/typeshed", (".cache/ty/*/typeshed", "ty/*/typeshed")),
    "go-stdlib": Library(
        rf"(?:go[-.\d]*|libexec|toolchain@[^/]+)/src(?=/(?:{_GO_PACKAGES})/)", ("src", "go/src")
    ),
    "go-modules": Library("pkg/mod", ("pkg/mod", "go/pkg/mod")),
    "rust-stdlib": Library(
        r"(?:rustlib/src/rust|rustc-[\d.]+)/library",
        ("lib/rustlib/src/rust/library", "src/rustc-*/library",
         ".rustup/toolchains/*/lib/rustlib/src/rust/library"),
    ),
    "cargo-registry": Library("registry/src/[^/]+", ("registry/src/*", ".cargo/registry/src/*")),
    "c-headers": Library(
        "usr(?:/local)?/include", ("include", "Library/Developer/*/SDKs/MacOSX.sdk/usr/include")
    ),
}  # fmt: skip


def without_outside_folders(text: str) -> str:
    """A masked text in which each outside file has only its name, whichever release masked it."""
    return re.sub(rf"{EXTERNAL}/(?:[^/\s]+/)+", f"{EXTERNAL}/", text)


def in_named_root(path: str) -> str | None:
    """A library's file as a cassette names it: `/external/python-stdlib/json/__init__.py`."""
    for name, library in LIBRARIES.items():
        if folder := re.match(rf".*/{library.pattern}(?=/|\Z)", path):
            return f"{EXTERNAL}/{name}{path[folder.end() :]}"
    return None


def folder_prefixes(root: str, others: Iterable[str]) -> dict[str, str]:
    """What stands before the name of a file in each of a client's workspace folders."""
    numbered = enumerate(dict.fromkeys(others), start=2)
    return {root: ""} | {folder: f"{EXTERNAL}/folder-{number}/" for number, folder in numbered}
