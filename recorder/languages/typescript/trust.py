"""Keeps the TypeScript and Vue servers from running what came with a clone, until it is trusted."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...lsp.spec import Launch, ServerSpec, Surroundings, merged
from ...workspace.manifests import read_jsonc
from .dialects import exclusion
from .tsconfig_files import configs_in, names_in, resolved

# Where typescript-language-server looks for a project's own TypeScript.
_TYPESCRIPTS = ("node_modules/typescript", ".vscode/pnpify/typescript", ".yarn/sdks/typescript")


class _VueFiles(NamedTuple):
    """A `Launch.excludes`."""

    cause: str

    def __call__(self, workspace: str, path: str, text: str) -> str | None:
        return self.cause if path.lower().endswith(".vue") else exclusion(workspace, path, text)


def hold_back_typescript(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Has the server use its own TypeScript, which loads none of the project's plugins, and leaves
    out Vue's, which would."""
    launches, loaded = spec.launches, _loaded_from(_installs(around))
    if loaded and (cause := _waiting(around, [*loaded, *_plugins(around, "compilerOptions")])):
        launches = tuple(_with_own_typescript(each, around, cause) for each in launches)
    if spec.covers("a.vue") and (cause := _waiting(around, _plugins(around, "vueCompilerOptions"))):
        launches = tuple(
            replace(each, options=merged(each.options, {"plugins": []}), excludes=_VueFiles(cause))
            for each in launches
        )
    return replace(spec, launches=launches)


def hold_back_vue(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    cause = _waiting(around, _plugins(around, "vueCompilerOptions"))
    return replace(spec, launches=tuple(replace(each, refusal=cause) for each in spec.launches))


def own_typescript(around: Surroundings) -> Path | None:
    """The project's own TypeScript package, if it has one whose `tsc` may run."""
    installs = [each for each in _installs(around) if os.path.exists(each / "bin/tsc")]
    programs = [*_loaded_from(installs), *(each / "bin" for each in installs)]
    return installs[0] if installs and not _waiting(around, programs) else None


def installed_beside(program: str, package: str) -> Path | None:
    """The folder in whose `node_modules` Node finds a package that the program asks for."""
    starts = Path(os.path.realpath(program)), Path(program)
    folders = (folder for start in starts for folder in start.parents)
    return next((each for each in folders if os.path.isdir(each / "node_modules" / package)), None)


def _installs(around: Surroundings) -> list[Path]:
    project = Path(around.workspace, around.folder)
    places = (folder / each for folder in (project, *project.parents) for each in _TYPESCRIPTS)
    return [each for each in places if os.path.exists(each / "lib")]


def _loaded_from(installs: list[Path]) -> list[Path]:
    """TypeScript loads plugins, and optional modules, from the folder that it is installed in."""
    return [path for each in installs for path in (each.parent, each / "lib")]


def _with_own_typescript(launch: Launch, around: Surroundings, cause: str) -> Launch:
    if "--lsp" in launch.command:  # TypeScript 7 is its own server, and has no plugins.
        return launch
    holder = installed_beside(launch.command[0], "typescript")
    tsserver = f"{holder}/node_modules/typescript/lib/tsserver.js"
    if not holder or not os.path.isfile(tsserver) or around.is_untrusted(tsserver):
        return replace(launch, refusal=cause)
    return replace(launch, options=merged(launch.options, {"tsserver": {"path": tsserver}}))


def _waiting(around: Surroundings, paths: list[Path]) -> str | None:
    """What the user installed is never tracked. Without git there is no telling."""
    untrusted = (each for each in paths if os.path.exists(each) and around.is_untrusted(str(each)))
    return around.waiting_for_trust(p for p in untrusted if around.is_tracked(str(p)) is not False)


def _plugins(around: Surroundings, section: str) -> list[Path]:
    """Each place that a plugin may be loaded from, of those that the configs name in a section."""
    return [
        place
        for file, config in _configs(around)
        if isinstance(options := config.get(section), dict)
        for name in names_in(options.get("plugins"), "name")
        for place in resolved(file, name, (".js", ".cjs", ".mjs", ".ts", ".node"))
    ]


def _configs(around: Surroundings) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The workspace's tsconfigs, and those that they extend or refer to."""
    pending = [Path(around.workspace, path) for path in configs_in(around.files)]
    seen = set()
    for file in pending:
        if (real := os.path.realpath(file)) not in seen and around.is_untrusted(real):
            seen.add(real)
            yield file, (config := read_jsonc(real))
            for name in names_in([config.get("extends"), config.get("references")], "path"):
                pending += filter(os.path.isfile, resolved(file, name, (".json",)))
