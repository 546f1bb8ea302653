"""Rust: rust-analyzer, which builds outside the workspace and off the network."""

import os
import re
import shutil
from contextlib import suppress

from msgspec.structs import replace

from ...lsp.server import Server
from ...lsp.spec import Launch, ServerSpec, Site
from ...workspace.disk import Disk
from ...workspace.imports import ImportStyle
from ...workspace.manifests import link_outside
from .checker import LIKE_CARGO, CargoChecker
from .targets import cargo_workspace
from .trust import DECIDING_FILES, hold_back_code


def cargo_target(launch: Launch, site: Site) -> Launch:
    """Builds outside the workspace, which also spares the agent the wait for cargo's lock."""
    return replace(launch, env=launch.env | {"CARGO_TARGET_DIR": f"{site.scratch}/target"})


def mirror_target(server: Server, site: Site, mirror: Site) -> dict[str, str]:
    """Starts from the original's build, so that only the workspace's own crates are built again."""
    if not os.path.exists(target := f"{mirror.scratch}/target"):
        with suppress(OSError):
            left_out = shutil.ignore_patterns("incremental")
            shutil.copytree(f"{site.scratch}/target", target, ignore=left_out)
    return {"CARGO_TARGET_DIR": target}


def links_outside(disk: Disk, folder: str, importers: object) -> bool:
    return link_outside(disk, folder, ("Cargo.toml",), r"""\bpath\s*=\s*["']([^"']+)""")


RUST = ServerSpec(
    "rust",
    {".rs": "rust"},
    (
        Launch(
            ("rust-analyzer",),
            options={"cachePriming": {"enable": False}, **LIKE_CARGO},
            env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
            fit=cargo_target,
            pushes_unopened=True,
            counts_bom=True,
            # Errors of syntax have no code. The other two are cycles among types.
            halting=("rustc", "rustc E0072", "rustc E0391", "rust-analyzer syntax-error"),
            checker=CargoChecker,
        ),
    ),
    install="rustup component add rust-analyzer",
    markers=("Cargo.toml",),
    adapt=hold_back_code,
    adapts_to=DECIDING_FILES,
    variables=r"RUST(?!_LOG|_BACKTRACE).*|CARGO_(?!TERM_|TARGET_DIR).*",
    toolchain=("cargo", "rustc"),
    root=cargo_workspace,
    reaches=links_outside,
    runs_builds=True,
    mirror_env=mirror_target,
    config_files=r"Cargo\.toml",
    imports=ImportStyle(
        re.compile(r"\b(?:use [^;]{1,2000}|mod \w+|\w+::\w+)"),
        package_stems=("mod", "lib", "main"),
        package_aliases=("crate", "super"),
    ),
    sample={
        "src/lib.rs": 'pub fn count() -> u32 {\n    "one"\n}\n',
        "Cargo.toml": '[package]\nname = "planted"\nversion = "0.1.0"\n\n[workspace]\n',
    },
)
