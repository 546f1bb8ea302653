"""tsconfig files themselves. No server can be asked about one, so tsconfig_server.py runs `tsc`."""

import os
import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from ....replay.model.file_names import extension
from ...lsp.answering import own_server
from ...lsp.diagnostics import DiskChecker
from ...lsp.spec import Launch, ServerSpec, Surroundings
from ...workspace.disk import Disk
from . import TYPESCRIPT
from .trust import installed_beside, own_typescript
from .tsconfig_files import CONFIG_NAMES, bases_of, input_patterns, with_bases


class TsconfigChecker(DiskChecker):
    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        root = self.server.client.workspace
        bases = with_bases(posixpath.join(root, path))
        gone = [f"{root}/{each}" for each, exists in changed.items() if not exists]
        if gone and ('"references"' in text or _may_take_in(f"{root}/{path}", gone)):
            return True
        return any(os.path.realpath(f"{root}/{each}") in bases for each in changed)


def needed_inputs(disk: Disk, deleted: list[str]) -> list[str]:
    """The sources that were in a config's `files`, or the last of their kind in their folders."""
    if not (sources := list(filter(TYPESCRIPT.covers, deleted))):
        return []
    files = disk.tree.files
    configs = [f"{disk.root}/{each}" for each in filter(TSCONFIG.sources.configures, files)]
    named = {pattern for config in configs for pattern in input_patterns(config) or ()}
    left = {(posixpath.dirname(each), extension(each)) for each in files}
    return [
        path
        for path in (sources if configs else ())
        if f"{disk.root}/{path}" in named or (posixpath.dirname(path), extension(path)) not in left
    ]


def _may_take_in(config: str, files: list[str]) -> bool:
    patterns = input_patterns(config) or [posixpath.dirname(config)]
    return any(each.startswith(pattern.partition("*")[0]) for pattern in patterns for each in files)


def with_compiler(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Puts the server in front of the `tsc` that the project's sources are judged by."""
    return replace(spec, launches=tuple(_serving(each, around) for each in spec.launches))


def _serving(launch: Launch, around: Surroundings) -> Launch:
    compiler = launch.command
    if not launch.is_users and (package := own_typescript(around)):
        compiler = "node", f"{package}/bin/tsc"
    elif launch.program == "typescript-language-server":
        holder = installed_beside(launch.command[0], "typescript")
        compiler = "node", f"{holder}/node_modules/typescript/bin/tsc"
        if not holder or around.is_untrusted(compiler[1]):
            return replace(launch, refusal="it has no TypeScript beside it, nor has the project")
    server = own_server(f"{__name__}_server")
    return Launch((*server, *compiler), checks_unopened=True, checker=TsconfigChecker)


TSCONFIG = ServerSpec(
    "tsconfig",
    {},
    tuple(Launch((each.program,)) for each in TYPESCRIPT.launches),
    install=TYPESCRIPT.install,
    names={"[jt]sconfig*.json": "jsonc"},
    within=TYPESCRIPT.within,
    markers=TYPESCRIPT.markers,
    restart_triggers=TYPESCRIPT.restart_triggers,
    adapt=with_compiler,
    root=TYPESCRIPT.root,
    config_files=CONFIG_NAMES,
    extends=bases_of,
    needs_files=needed_inputs,
    linking_folders=TYPESCRIPT.linking_folders,
    sample={"tsconfig.json": '{"compilerOptions": {"planted": true}}\n'},
)
