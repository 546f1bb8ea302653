"""Svelte: the server that `svelte-check` is built on."""

import json
import posixpath
import re
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.paths import upwards
from ...lsp.spec import Excluding, Launch, ServerSpec, Site, Surroundings, merged
from ...workspace.disk import Change
from ...workspace.manifests import read_jsonc
from ..components import COMPONENT, ComponentChecker, cloned_packages

# The server runs these, or modules that they name, for diagnostics and for quick fixes.
_CODE = r"(svelte|vite|postcss|prettier)\.config\..*|\.(prettier|postcss)rc.*"
_PACKAGES = ("svelte", "svelte-preprocess", "prettier", "vite")
_PRELOAD = (
    f"--require {json.dumps(str(Path(__file__).with_name('preload.cjs')), ensure_ascii=False)}"
)


class SvelteChecker(ComponentChecker):
    generated_imports = r"""["']\./\$types\b|\$props\(\)|export let (data|form)\b"""
    sync = "svelte-kit sync"

    def has_types(self, project: str, path: str) -> bool:
        """They include copies of the route's `load` functions, which an edit outdates."""
        if not posixpath.basename(path).startswith(("+page", "+layout")):
            return True
        route = posixpath.relpath(posixpath.dirname(path), project)
        types = Path(project, ".svelte-kit/types")
        copies = (
            (copy, Path(project, folder, copy.name.removeprefix("proxy")))
            for folder in upwards(route)
            for copy in (types / folder).glob("proxy+*" if folder == route else "proxy+layout*")
        )
        return (types / route / "$types.d.ts").exists() and all(
            source.exists() and source.stat().st_mtime <= copy.stat().st_mtime
            for copy, source in copies
        )

    def misses(self, change: Change) -> bool:
        is_code = re.fullmatch(_CODE, posixpath.basename(change.path))
        return super().misses(change) or bool(is_code and not change.ignored)


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Until the workspace is trusted the server only navigates: it then compiles nothing."""
    code = [
        Path(around.workspace, path) for path in around.cloned_files() if _is_code(around, path)
    ]
    code.sort(key=lambda each: not each.name.startswith("svelte."))
    launches = list(spec.launches)
    if cause := around.waiting_for_trust(chain(code, cloned_packages(around, _PACKAGES))):
        launches = [
            replace(
                each,
                options=merged(each.options, {"isTrusted": False}),
                excludes=Excluding(cause),
                withheld=cause,
            )
            for each in launches
        ]
    return replace(spec, launches=tuple(launches))


def preloading(launch: Launch, site: Site) -> Launch:
    env = {
        "NODE_OPTIONS": f"{site.env.get('NODE_OPTIONS', '')} {_PRELOAD}",
        "LSPTAPE_SVELTE_WORKSPACE": site.workspace,
        "LSPTAPE_SVELTE_SCRATCH": site.scratch,
    }
    return replace(launch, env=launch.env | env)


def _is_code(around: Surroundings, path: str) -> bool:
    if (name := posixpath.basename(path)) == "package.json":
        return isinstance(read_jsonc(f"{around.workspace}/{path}").get("prettier"), str)
    return ("config." in name or name.startswith(".")) and bool(re.fullmatch(_CODE, name))


SVELTE = replace(
    COMPONENT,
    name="svelte",
    languages={".svelte": "svelte"},
    launches=(
        Launch(
            ("svelteserver", "--stdio"),
            hover_formats=("markdown",),
            wants_pushes=False,
            fit=preloading,
            checker=SvelteChecker,
        ),
    ),
    install="npm i -g svelte-language-server",
    adapt=adapt,
    restart_triggers=(*COMPONENT.restart_triggers, ".svelte-kit/tsconfig.json"),
    # SvelteKit's generated types lead back to the routes by relative paths.
    linking_folders=rf"{COMPONENT.linking_folders}|(.*/)?\.svelte-kit(/.*)?",
    adapts_to=rf"{_CODE}|package\.json",
    sample={"Planted.svelte": '<script lang="ts">\n  const count: number = "one";\n</script>\n'},
)
