"""Astro: the server that `astro check` is built on. It does not run `astro.config`."""

import os
from pathlib import Path

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Surroundings, merged
from .components import COMPONENT, ComponentChecker, cloned_packages
from .typescript.trust import installed_beside

_PACKAGES = ("typescript", "prettier", "@astrojs/svelte", "@astrojs/vue")
# `astro check` does not judge styles. The server fails on `{}` where it expects a list.
_MARKUP = {"validate": False, "customData": []}
_LIBRARY = "node_modules/typescript/lib"


class AstroChecker(ComponentChecker):
    generated_imports = r"""["']astro:(content|env/|actions|db)"""
    sync = "astro sync"

    def has_types(self, project: str, path: str) -> bool:
        return os.path.exists(f"{project}/.astro/types.d.ts")


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    refusal = around.waiting_for_trust(cloned_packages(around, _PACKAGES))
    launches = (_with_typescript(replace(each, refusal=refusal), around) for each in spec.launches)
    return replace(spec, launches=tuple(launches))


def _with_typescript(launch: Launch, around: Surroundings) -> Launch:
    """It must be given a TypeScript with an API, which version 7 has not: best, the project's."""
    project = Path(around.workspace, around.folder)
    holders = project, *project.parents, installed_beside(launch.command[0], "typescript")
    libraries = (f"{each}/{_LIBRARY}" for each in holders if each)
    if library := next((e for e in libraries if os.path.exists(f"{e}/typescript.js")), None):
        return replace(
            launch, options=merged({"typescript": {"tsdk": library}}, launch.options or {})
        )
    if launch.is_users:
        return launch
    return replace(launch, refusal="it needs TypeScript 5 or 6, in the project or beside it")


ASTRO = replace(
    COMPONENT,
    name="astro",
    languages={".astro": "astro"},
    launches=(
        Launch(
            ("astro-ls", "--stdio"),
            settings=dict.fromkeys(("css", "scss", "less", "html"), _MARKUP),
            # It answers pulls. Of calls, it finds only those between functions of one file.
            capabilities={"diagnosticProvider": {}, "callHierarchyProvider": False},
            hover_formats=("markdown",),
            checker=AstroChecker,
        ),
    ),
    install="npm i -g @astrojs/language-server typescript@6",
    adapt=adapt,
    imported=(*COMPONENT.imported, ".vue", ".svelte"),
    sample={"Planted.astro": '---\nconst count: number = "one";\n---\n'},
)
