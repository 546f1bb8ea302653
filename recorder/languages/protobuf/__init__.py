"""Protobuf. buf's server navigates, but keeps old texts of imports, so server.py runs `buf`."""

import glob
import os
import re
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.paths import upwards
from ...lsp.diagnostics import Checker, DiskChecker
from ...lsp.spec import Launch, ServerSpec, Surroundings, wrapping
from ...workspace.disk import Change
from ...workspace.imports import ImportStyle
from ...workspace.sources import read_if_possible

CONFIGS = ("buf.work.yaml", "buf.yaml")
# Linting runs or downloads plugins and policies. An escape or a tag could spell either word.
_PLUGINS = r"(?m)^(?![ \t]*#).*(?:plugins|policies|\\|!!)"


class NavigationChecker(Checker):
    def misses(self, change: Change) -> bool:
        return self.server.spec.concerns(change.path)


def workspace_of(workspace: str, project: str) -> str:
    """The folder of the `buf.work.yaml` above a module, if there is one."""
    above = (
        each for each in upwards(project) if os.path.exists(f"{workspace}/{each}/{CONFIGS[0]}")
    )
    return next(above, project)


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """buf has no offline mode, so it is run only where it has nothing to download."""
    if spec.launches[0].program != "buf":
        return spec
    env, workspace = around.env, around.workspace
    caches = env.get("XDG_CACHE_HOME") or f"{env.get('HOME')}/.cache"
    modules = f"{glob.escape(env.get('BUF_CACHE_DIR') or f'{caches}/buf')}/v3/modules/*/*/*/*"
    locks = (
        read_if_possible(workspace, path) or ""
        for path in around.files
        if os.path.basename(path) == "buf.lock"
        and workspace_of(workspace, os.path.dirname(path)) == around.folder
    )
    needed = [f"{modules}/{each}" for each in re.findall(r"commit: *(\w+)", "\n".join(locks))]
    refusal = None
    if not all(map(glob.glob, needed)):
        refusal = "the modules in buf.lock are not downloaded. Run `buf build` once"
    elif spec.name == BUF.name and may_name_plugins(Path(workspace, around.folder, "buf.yaml")):
        refusal = "buf.yaml names plugins, which its server would download or run"
    launches = tuple(replace(each, refusal=refusal) for each in spec.launches)
    return replace(spec, launches=launches, rests_on=tuple(needed))


def may_name_plugins(config: Path) -> bool:
    text = read_if_possible("/", str(config.absolute()))
    return config.exists() and (text is None or bool(re.search(_PLUGINS, text.replace("\r", "\n"))))


PROTOBUF = ServerSpec(
    "protobuf",
    {".proto": "proto"},
    (
        Launch(
            ("buf",),
            fit=wrapping(f"{__name__}.server"),
            checks_unopened=True,
            halting=("buf",),
            checker=DiskChecker,
        ),
    ),
    install="npm i -g @bufbuild/buf",
    markers=CONFIGS,
    root=workspace_of,
    adapt=adapt,
    adapts_to=r"buf\.(lock|yaml)",
    config_files=r"buf\.(lock|(work\.)?yaml)",
    variables="BUF_CACHE_DIR|XDG_CACHE_HOME",
    imports=ImportStyle(re.compile(r"\bimport\b[^;]{0,500}")),
    sample={"planted.proto": 'syntax = "proto3";\nmessage Planted { Missing field = 1; }\n'},
)
BUF = replace(
    PROTOBUF,
    name="buf",
    launches=(
        Launch(
            ("buf", "lsp", "serve"),
            capabilities={"codeActionProvider": False},
            checker=NavigationChecker,
        ),
    ),
)
