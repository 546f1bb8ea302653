"""Reading tsconfig files: which they extend, and which files they name."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...workspace.manifests import read_jsonc

CONFIG_NAMES = r"[jt]sconfig.*\.json"
# Those that a server looks for above a file, in this order.
DEFAULT_NAMES = ("tsconfig.json", "jsconfig.json")


def with_bases(file: str) -> dict[str, dict[str, Any]]:
    """A config, then all that it extends, by real path. One that is missing is empty."""
    found: dict[str, dict[str, Any]] = {}
    pending = [Path(file)]
    for each in pending:
        if (real := os.path.realpath(each)) not in found:
            found[real] = read_jsonc(real)
            for name in [*names_in(found[real].get("extends"), "path")][::-1]:
                pending += resolved(Path(real), name, (".json", "/tsconfig.json"))
    return found


def bases_of(file: str) -> list[str]:
    return [each for each in with_bases(file) if each.endswith(".json")][1:]


def configs_in(files: Iterable[str]) -> list[str]:
    named = (each for each in list(files) if each.endswith(".json"))
    return [each for each in named if re.fullmatch(CONFIG_NAMES, posixpath.basename(each))]


def compiler_options(file: str) -> dict[str, Any]:
    """A config's own, over those that it inherits."""
    tables = (each.get("compilerOptions") for each in reversed(with_bases(file).values()))
    return {key: value for each in tables if isinstance(each, dict) for key, value in each.items()}


def input_patterns(file: str, keys: tuple[str, ...] = ("include", "files")) -> list[str] | None:
    """The absolute patterns under a config's `keys`, if it has or inherits any."""
    configs = with_bases(file)
    owners = {key: each for key in keys for each in reversed(configs) if key in configs[each]}
    named = (
        (owner, name) for key, owner in owners.items() for name in names_in(configs[owner][key], "")
    )
    return [_beside(owner, name, file) for owner, name in named] if owners else None


def aliases(file: str) -> dict[str, list[str]]:
    """The absolute patterns that each of a config's `paths` leads to. `baseUrl` is an alias too."""
    base, paths, holder = "", {}, file
    for owner, config in reversed(with_bases(file).items()):
        if isinstance(options := config.get("compilerOptions"), dict):
            base = next(
                (_beside(owner, e, file) for e in names_in(options.get("baseUrl"), "")), base
            )
            if isinstance(options.get("paths"), dict):
                paths, holder = options["paths"], owner
    return ({"*": [f"{base}/*"]} if base else {}) | {
        alias: [
            _beside(f"{base}/" if base else holder, each, file) for each in names_in(targets, "")
        ]
        for alias, targets in paths.items()
    }


def references(file: str) -> list[str]:
    """The absolute paths of the configs that one refers to, directly or through others."""
    found = [file]
    for config in found:
        for name in names_in(read_jsonc(config).get("references"), "path"):
            path = _beside(
                config, name if name.endswith(".json") else f"{name}/tsconfig.json", file
            )
            found += [] if path in found else [path]
    return found[1:]


def resolved(file: Path, name: str, suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Each place that a file may mean by a module's name."""
    is_path = name.startswith((".", "/"))
    for base in [file.parent] if is_path else (each / "node_modules" for each in file.parents):
        yield from (Path(f"{base / name}{suffix}") for suffix in ("", *suffixes))
        if not is_path:  # The package's `exports` can map the rest of the name to any of its files.
            yield base / package_of(name)


def package_of(module: str) -> str:
    return "/".join(module.split("/")[: 2 if module.startswith("@") else 1])


def names_in(value: object, key: str) -> Iterator[str]:
    """The names in a setting: each is a string, or is under a key of an object."""
    match value:
        case str() if "\0" not in value:
            yield value
        case dict():
            yield from names_in(value.get(key), key)
        case list():
            yield from (name for each in value for name in names_in(each, key))


def _beside(owner: str, name: str, file: str) -> str:
    name = name.replace("${configDir}", posixpath.dirname(file))
    return posixpath.normpath(posixpath.join(posixpath.dirname(owner), name))
