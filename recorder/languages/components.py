"""What Svelte and Astro share: components that a checker built on TypeScript judges."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ...replay.model.diagnostic import ERROR
from ...replay.model.events import Json
from ...replay.model.paths import upwards
from ...replay.protocol.globs import compile_glob
from ..lsp.diagnostics import Checker
from ..lsp.spec import ServerSpec, Surroundings
from ..workspace.disk import Change
from ..workspace.manifests import read_jsonc
from .typescript import TYPESCRIPT
from .typescript.dialects import COMPONENTS
from .typescript.tsconfig_files import DEFAULT_NAMES, input_patterns, names_in


class ComponentChecker(Checker):
    # A pattern for the imports that need generated types, and the command that writes those.
    generated_imports = "(?!)"
    sync = ""

    @property
    def lack_of_types(self) -> str:
        return f"its generated types are missing or outdated. Run `{self.sync}`"

    def has_types(self, project: str, path: str) -> bool:
        """Whether those types are there for a file. Both paths are absolute."""
        raise NotImplementedError

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        if all(each.get("severity") != ERROR for each in diagnostics):
            return None
        workspace = self.server.client.workspace
        config = _config_of(workspace, path)
        project = posixpath.dirname(config) if config else self.server.client.root
        needs_types = re.search(self.generated_imports, self.server.disk.text(path) or "")
        if (needs_types and not self.has_types(project, f"{workspace}/{path}")) or _lacks_base(
            config
        ):
            return self.lack_of_types
        if config and not _includes(config, f"{workspace}/{path}"):
            return f"{os.path.relpath(config, workspace)} does not include it"
        return None

    def misses(self, change: Change) -> bool:
        """It takes in changed settings only after a pause, if at all."""
        return not change.ignored and self.server.spec.sources.configures(change.path)


def cloned_packages(around: Surroundings, names: tuple[str, ...]) -> Iterator[Path]:
    """Where a project would load these packages from, if not from what the user installed."""
    holders = {posixpath.dirname(path) for path in around.files if path.endswith(COMPONENTS)}
    for folder in sorted({above for each in (around.folder, *holders) for above in upwards(each)}):
        if os.path.isdir(packages := Path(around.workspace, folder, "node_modules")):
            places = filter(os.path.exists, (packages, *(packages / name for name in names)))
            untrusted = (each for each in places if around.is_untrusted(str(each)))
            yield from (each for each in untrusted if around.is_tracked(str(each)) is not False)


def _config_of(workspace: str, path: str) -> str | None:
    folders = upwards(posixpath.dirname(path))
    files = (posixpath.join(workspace, each, name) for each in folders for name in DEFAULT_NAMES)
    return next(filter(os.path.exists, files), None)


def _lacks_base(config: str | None) -> bool:
    """Whether it extends a generated config that is not there."""
    if config is None:
        return False
    bases = (
        each for each in names_in(read_jsonc(config).get("extends"), "") if ".svelte-kit" in each
    )
    return not all(os.path.exists(f"{posixpath.dirname(config)}/{each}") for each in bases)


def _includes(config: str, file: str) -> bool:
    """Whether a config may hold the file. One with `references` leaves that to others."""
    if read_jsonc(config).get("references"):
        return True

    def matches(patterns: list[str]) -> bool:
        # Brackets are no wildcards here, and name a route's parameter.
        plain = (each.replace("[", "?").replace("{", "?") for each in patterns)
        return any(compile_glob(f"{each}{{,/**}}").fullmatch(file) for each in plain)

    included, excluded = input_patterns(config), input_patterns(config, ("exclude",))
    return matches(included or [posixpath.dirname(config)]) and not matches(excluded or [])


# For a language to fill in.
COMPONENT = ServerSpec(
    "",
    {},
    (),
    markers=TYPESCRIPT.markers,
    root=TYPESCRIPT.root,
    restart_triggers=TYPESCRIPT.restart_triggers,
    config_files=TYPESCRIPT.config_files,
    setting=TYPESCRIPT.setting,
    extends=TYPESCRIPT.extends,
    packaging=TYPESCRIPT.packaging,
    imported=(*TYPESCRIPT.languages, *TYPESCRIPT.imported),
    linking_folders=TYPESCRIPT.linking_folders,
    imports=TYPESCRIPT.imports,
)
