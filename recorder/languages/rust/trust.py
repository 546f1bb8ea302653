"""Keeps rust-analyzer from running a workspace's own code until the user has trusted it."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ....replay.model.events import Json
from ...lsp.client import EventSink, Excluded, ServerError
from ...lsp.diagnostics import Checker, CheckResult
from ...lsp.server import Server
from ...lsp.spec import Launch, ServerSpec, Surroundings, merged
from ...workspace.manifests import read_toml
from ...workspace.sources import read_if_possible

# The names of the files that `hold_back_code` looks at.
DECIDING_FILES = r"Cargo\.toml|build\.rs|config(\.toml)?|\.?rust-(toolchain|analyzer|project).*"

_NO_BUILDS = {
    "cargo": {"buildScripts": {"enable": False}},
    "procMacro": {"enable": False},
    "checkOnSave": False,
}
# The keys of Cargo's config that can name no program, flag for the compiler or source of crates.
_INERT = {"alias", "cargo-new", "doc", "future-incompat-report", "http", "net", "resolver", "term"}
_INERT_IN_BUILD = {"incremental", "jobs", "target-dir"}
_RISKY = re.compile(r"build|macro|path|members|workspace|cargo-features|\\")


class UnbuiltChecker(Checker):
    """With no build, only a syntax error is certain. `Launch.withheld` says why there is none."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.capabilities.quiescent = False

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        await self.server.until(lambda: self.server.capabilities.quiescent)
        result = await super().ask(path, tape)
        codes = {each.get("code") for each in result.diagnostics}
        if "syntax-error" not in codes:
            raise Excluded(self.server.launch.withheld)
        return result

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        raise ServerError(self.server.launch.withheld)


def hold_back_code(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Has the server build nothing, or not start, if that would run untrusted code."""
    project = Path(around.workspace, around.folder)
    crates = list(_crates(project))
    folders = dict.fromkeys(
        each for crate in (project, *crates) for each in (crate, *crate.parents)
    )
    if cause := around.waiting_for_trust(file for each in folders for file in _tool_settings(each)):
        launches = (replace(each, refusal=cause) for each in spec.launches)
    elif cause := around.waiting_for_trust(file for each in crates for file in _run_by_build(each)):
        launches = (_without_builds(each, cause) for each in spec.launches)
    else:
        return spec
    return replace(spec, launches=tuple(launches))


def _without_builds(launch: Launch, cause: str) -> Launch:
    options, settings = merged(launch.options, _NO_BUILDS), launch.settings
    if settings.get("rust-analyzer"):  # They replace the options, as a whole.
        settings = merged(settings, {"rust-analyzer": _NO_BUILDS})
    return replace(
        launch,
        options=options,
        settings=settings,
        withheld=cause,
        pushes_unopened=False,
        checker=UnbuiltChecker,
    )


def _crates(project: Path) -> Iterator[Path]:
    """Each folder whose manifest a build of the project may read."""
    pending = [each for each in (project, *project.parents) if _has_manifest(each)][:1]
    # With no manifest at or above its root, the server takes all that are one folder down.
    pending = pending or [each.parent for each in sorted(project.glob("*/Cargo.toml"))]
    seen = set()
    for crate in pending:
        if (real := os.path.realpath(crate)) in seen or not _has_manifest(crate):
            continue
        seen.add(real)
        yield crate
        manifest = _manifest(crate)
        if "workspace" not in manifest:
            pending += (each for each in crate.parents if "workspace" in _manifest(each))
        linked = list(_values(manifest, "path")) + list(_values(manifest, "workspace"))
        for pattern in _values(manifest, "members"):
            linked += glob.glob(pattern, root_dir=crate, recursive=True, include_hidden=True)
        pending += (Path(os.path.normpath(crate / each)) for each in linked)


def _run_by_build(crate: Path) -> Iterator[Path]:
    """The crate's build script; or its manifest, if that makes it a macro or is beyond telling."""
    manifest = _manifest(crate)
    script = _table(manifest, "package", "project").get("build")
    if script is None and os.path.exists(crate / "build.rs"):
        yield crate / "build.rs"
    library = _table(manifest, "lib")
    is_macro = any(
        library.get(f"proc{dash}macro") or "proc-macro" in _values(library, f"crate{dash}type")
        for dash in "-_"
    )
    # Cargo reads a newer TOML, so what is broken here may be sound to it.
    unread = "" if manifest else read_if_possible(str(crate), "Cargo.toml")
    if (
        script
        or is_macro
        or "cargo-features" in manifest
        or unread is None
        or _RISKY.search(unread)
    ):
        yield crate / "Cargo.toml"


def _tool_settings(folder: Path) -> Iterator[Path]:
    """The files in a folder that can change which programs the server runs as it starts."""
    for name in (".cargo/config.toml", ".cargo/config"):
        if (text := read_if_possible(str(folder), name)) and "=" in text:
            config = read_toml(str(folder / name))
            keys = (
                config.keys() - _INERT - {"build"},
                _table(config, "build").keys() - _INERT_IN_BUILD,
            )
            if not config or any(keys):
                yield folder / name
    for name in ("rust-toolchain.toml", "rust-toolchain"):
        text = read_if_possible(str(folder), name) or ""
        toolchain = _table(read_toml(str(folder / name)), "toolchain")
        if (
            "path" in toolchain
            or "/" in str(toolchain.get("channel", text))
            or (not toolchain and "=" in text)
        ):
            yield folder / name
    names = "rust-analyzer.toml", "rust-project.json", ".rust-project.json"
    yield from filter(os.path.exists, (folder / name for name in names))


def _values(table: object, key: str) -> Iterator[str]:
    """The strings under each such key, at any depth."""
    for name, value in table.items() if isinstance(table, dict) else ():
        if name == key:
            items = value if isinstance(value, list) else [value]
            yield from (each for each in items if isinstance(each, str) and "\0" not in each)
        yield from _values(value, key)


def _table(parent: Json, *names: str) -> dict[str, Any]:
    return next((parent[name] for name in names if isinstance(parent.get(name), dict)), {})


def _has_manifest(folder: Path) -> bool:
    return os.path.exists(folder / "Cargo.toml")


def _manifest(folder: Path) -> Json:
    return read_toml(str(folder / "Cargo.toml"))
