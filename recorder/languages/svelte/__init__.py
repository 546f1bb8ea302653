"""Svelte: the server that `svelte-check` is built on."""

import json
import os
import posixpath
import re
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ...lsp.spec import Excluding, Launch, ServerSpec, Surroundings, merged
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
    generated_imports = r"""["']\./\$types\b"""
    sync = "svelte-kit sync"

    def has_types(self, project: str, path: str) -> bool:
        route = posixpath.relpath(posixpath.dirname(path), project)
        return os.path.exists(f"{project}/.svelte-kit/types/{route}/$types.d.ts")

    def misses(self, change: Change) -> bool:
        is_code = re.fullmatch(_CODE, posixpath.basename(change.path))
        return super().misses(change) or bool(is_code and not change.ignored)


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Until the workspace is trusted the server only navigates: it then compiles nothing."""
    code = [
        Path(around.workspace, path) for path in around.cloned_files() if _is_code(around, path)
    ]
    code.sort(key=lambda each: not each.name.startswith("svelte."))
    env = {"NODE_OPTIONS": f"{around.env.get('NODE_OPTIONS', '')} {_PRELOAD}"}
    launches = [
        replace(each, env=each.env | env) if each.checker is SvelteChecker else each
        for each in spec.launches
    ]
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
            checker=SvelteChecker,
        ),
    ),
    install="npm i -g svelte-language-server",
    adapt=adapt,
    restart_triggers=(*COMPONENT.restart_triggers, ".svelte-kit/tsconfig.json"),
    # SvelteKit's config writes there, and a mirror's must not do so through a link.
    linking_folders=rf"{COMPONENT.linking_folders}|(.*/)?\.svelte-kit(/.*)?",
    adapts_to=rf"{_CODE}|package\.json",
    sample={"Planted.svelte": '<script lang="ts">\n  const count: number = "one";\n</script>\n'},
)
