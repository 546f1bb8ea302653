"""Svelte: the server that `svelte-check` is built on."""

import asyncio
import json
import os
import posixpath
import re
import shutil
import subprocess
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ....replay.atomic_write import write_atomically
from ....replay.model.paths import upwards
from ...lsp.causes import cause_in
from ...lsp.client import Excluded
from ...lsp.server import Server
from ...lsp.spec import Excluding, Launch, ServerSpec, Site, Surroundings, merged
from ...workspace.disk import Change
from ...workspace.manifests import read_jsonc
from ...workspace.tree import Kind
from ..components import COMPONENT, ComponentChecker, cloned_packages
from .route_types import TYPES, generate

# The server runs these, or modules that they name, for diagnostics and for quick fixes.
_CODE = r"(svelte|vite|postcss|prettier)\.config\..*|\.(prettier|postcss)rc.*"
_PACKAGES = ("svelte", "svelte-preprocess", "prettier", "vite", "@sveltejs/kit", "typescript")
_PRELOAD = (
    f"--require {json.dumps(str(Path(__file__).with_name('preload.cjs')), ensure_ascii=False)}"
)


class SvelteChecker(ComponentChecker):
    generated_imports = r"""["']\./\$types\b|\$props\(\)|export let (data|form)\b"""
    sync = "svelte-kit sync"

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        # By project: the writing of its route types since the last change, and why that failed.
        self._syncs: dict[Path, asyncio.Task[str | None]] = {}
        self._one_at_a_time = asyncio.Lock()
        self._types: dict[Path, str] = {}

    def on_started(self) -> None:
        shutil.rmtree(self._shown(Path(self.server.site.workspace)), ignore_errors=True)

    def on_changes(self, changes: list[Change], version: int) -> None:
        routes = (each for each in changes if posixpath.basename(each.path).startswith("+"))
        if any(
            each.kind != Kind.CHANGED or not self.server.spec.covers(each.path) for each in routes
        ):
            self._syncs = {}
        # Any change may mend one that failed.
        self._syncs = {p: s for p, s in self._syncs.items() if not (s.done() and s.result())}

    async def admit(self, path: str, text: str) -> None:
        """With old route types, or none, a page's wrong use of its data would pass."""
        await super().admit(path, text)
        root = self.server.site.workspace
        folders = (Path(root, each) for each in upwards(posixpath.dirname(path)))
        if project := next((each for each in folders if (each / TYPES).is_dir()), None):
            if project not in self._syncs:
                self._syncs[project] = asyncio.create_task(self._sync(project))
            fault = await asyncio.shield(self._syncs[project])
            if fault and (_is_route(path) or "$types" in text):
                raise Excluded(f"`{self.sync}` fails: {fault}")
        if re.search(self.generated_imports, text) and not self.has_types(
            str(project), f"{root}/{path}"
        ):
            raise Excluded(self.lack_of_types)

    def has_types(self, project: str, path: str) -> bool:
        route = posixpath.relpath(posixpath.dirname(path), project)
        return not _is_route(path) or Path(project, TYPES, route, "$types.d.ts") in self._types

    async def _sync(self, project: Path) -> str | None:
        server, site = self.server, self.server.site
        env = {**server.env, "LSPTAPE_SVELTE_WORKSPACE": site.workspace}
        async with self._one_at_a_time:
            try:
                types = await asyncio.to_thread(generate, project, env, f"{site.scratch}/sync")
            except subprocess.CalledProcessError as error:
                said = re.sub(r"(?m)^ +at .*", "", error.stderr.decode(errors="replace"))
                words = server.client.masked(said)
                return cause_in(words).replace(f"{site.workspace}/", "") or "it gives no cause"
            except (OSError, subprocess.TimeoutExpired) as error:
                return str(error)
        news = {place: text for place, text in types.items() if text != self._types.get(place)}
        changes = []
        for place, text in news.items():
            self._shown(place).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._shown(place), [text.encode()])
            kind = Kind.CHANGED if place in self._types or place.exists() else Kind.CREATED
            changes.append(Change(os.path.relpath(place, site.workspace), kind, None, None))
        self._types |= news
        server.documents.report(changes)
        return None

    def _shown(self, place: Path) -> Path:
        """Where preload.cjs looks first for a place in the project."""
        return Path(f"{self.server.env['LSPTAPE_SVELTE_SCRATCH']}/types{place}")

    def misses(self, change: Change) -> bool:
        is_code = re.fullmatch(_CODE, posixpath.basename(change.path))
        return super().misses(change) or bool(is_code and not change.ignored)


def _is_route(path: str) -> bool:
    return posixpath.basename(path).startswith(("+page", "+layout"))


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
