"""Cargo's workspaces, and the targets that must build before another can."""

import os
import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ....replay.model.events import Json
from ....replay.model.paths import upwards
from ....replay.protocol.uris import is_inside
from ...workspace.manifests import read_toml


class Target(NamedTuple):
    """The part of a crate that a file is in. Nothing depends on a program, test or example."""

    crate: str
    kind: Literal["build script", "library", "program"]


# All the crates outside the workspace count as one.
OUTSIDE = Target("..", "library")


def cargo_workspace(workspace: str, crate: str) -> str:
    """Cargo holds every crate below a `[workspace]` to be a member, unless it is excluded."""
    for folder in upwards(crate):
        member = set(upwards(crate.removeprefix(folder).lstrip("/")))
        match manifest_of(workspace, folder):
            case {"workspace": {"exclude": list(paths)}} if member & {
                posixpath.normpath(str(p)) for p in paths
            }:
                pass
            case {"workspace": dict()}:
                return folder
    return crate


def target_of(workspace: str, path: str) -> Target:
    """A file's target, by cargo's conventions for where each kind lies."""
    if not is_inside(path):
        return OUTSIDE
    folders = upwards(posixpath.dirname(path))
    crate = next((each for each in folders if manifest_of(workspace, each)), "")
    inside = path.removeprefix(crate).lstrip("/")
    if inside == "build.rs":
        return Target(crate, "build script")
    has_library = "lib" in manifest_of(workspace, crate) or os.path.exists(
        f"{workspace}/{crate}/src/lib.rs"
    )
    apart = inside.startswith(("tests/", "examples/", "benches/", "src/bin/", "src/main.rs"))
    return Target(crate, "library" if has_library and not apart else "program")


def needs(workspace: str, target: Target) -> frozenset[Target]:
    """The targets that must build before this one, in crates that are linked by path."""
    found, pending = set[Target](), [target]
    for crate, kind in pending:
        tables = {
            "build script": ["build-dependencies"],
            "library": ["dependencies"],
            "program": ["dependencies", "dev-dependencies"],
        }[kind]
        linked = _linked(workspace, crate, tables) if crate != OUTSIDE.crate else ()
        needed = {
            OUTSIDE if each.startswith(("/", "..")) else Target(each, "library") for each in linked
        }
        if kind != "build script":
            needed.add(Target(crate, "build script"))
        if kind == "program":
            needed.add(Target(crate, "library"))
        pending += needed - found
        found |= needed
    return frozenset(found - {target})


def _linked(workspace: str, crate: str, tables: list[str]) -> Iterator[str]:
    """The folders of the crates that these tables of a manifest name by path."""
    root, manifest = cargo_workspace(workspace, crate), manifest_of(workspace, crate)
    shared = manifest_of(workspace, root).get("workspace", {}).get("dependencies", {})
    sections = [manifest, *manifest.get("target", {}).values()]
    entries = (pair for each in sections for name in tables for pair in each.get(name, {}).items())
    for name, entry in entries:
        base = crate
        if isinstance(entry, dict) and entry.get("workspace"):
            base, entry = root, shared.get(name)
        if isinstance(entry, dict) and "path" in entry:
            yield posixpath.normpath(posixpath.join(base, str(entry["path"]))).removesuffix(".")


def manifest_of(workspace: str, folder: str) -> Json:
    return read_toml(f"{workspace}/{folder}/Cargo.toml")
