"""The projects that may hold a file from another folder. A server looks only above a file.

This goes by configs and import statements, and errs towards too many. The compiler's list decides.
"""

import asyncio
import posixpath
import re
from collections.abc import Callable
from functools import cache, cached_property

from ....replay.model.paths import holds
from ....replay.protocol.globs import compile_glob
from ...lsp.server import Server
from ...workspace.checkouts import worktree_of
from . import strictness
from .modules import Imports, Modules
from .tsconfig_files import DEFAULT_NAMES, bases_of, configs_in, input_patterns, references


class Includers:
    """Keeps what it has read, so it is made anew when a config or the set of files changes."""

    def __init__(
        self, server: Server, nearest_config: Callable[[str], str | None], imports: Imports
    ) -> None:
        self._server = server
        self._root = root = server.client.workspace
        self._nearest_in = cache(lambda folder: nearest_config(f"{folder}/."))
        self._modules = Modules(server, imports)
        self._reach: dict[str, set[str]] = {}
        self._inputs = cache(lambda config: input_patterns(f"{root}/{config}"))
        self._references = cache(
            lambda config: {
                each.removeprefix(f"{root}/") for each in references(f"{root}/{config}")
            }
        )
        self._allowed = cache(lambda config, jsx: strictness.allowed(f"{root}/{config}", jsx))
        self._worktree = cache(lambda config: worktree_of(root, config))
        self._rivals = cache(self._find_rivals)
        self._overrules = cache(self._find_if_overrules)
        self.members = cache(self._find_members)

    def forget_imports(self, path: str) -> None:
        self._reach = {config: held for config, held in self._reach.items() if path not in held}

    def names(self, config: str, path: str) -> bool:
        """Whether a config takes a file in, unless it excludes it."""
        globs, path = self._globs(config), f"/{path}"
        return any(holds(each, path) or compile_glob(each).fullmatch(path) for each in globs)

    def naming(self, path: str) -> list[str]:
        """The configs whose `include` or `files` match the file."""
        return [each for each in self._configs if self._inputs(each) and self.names(each, path)]

    def owner(self, path: str) -> str | None:
        """The config that a server is likely to pick for a file."""
        nearest = self._nearest_in(posixpath.dirname(path))
        near = [nearest, *sorted(self._references(nearest))] if nearest else []
        return next((each for each in near if self.names(each, path)), nearest)

    async def holding(self, path: str) -> list[str]:
        """The configs that name or import a file."""
        naming = self.naming(path)  # No reach has a file that git ignores.
        return [each for each in self._projects if each in naming or path in await self.reach(each)]

    async def stricter(self, path: str, owner: str) -> list[str]:
        """The configs that hold a file, and may find more in it than its own. Strictest first."""
        return [
            config
            for config, is_above in self._rivals(owner, path.endswith("x"))
            if (
                self._overrules(config, owner)
                if is_above and self.names(config, path)
                else path in await self.reach(config)
            )
        ]

    def is_stricter(self, config: str, other: str, path: str) -> bool:
        is_jsx = path.endswith("x")
        return not self._allowed(other, is_jsx) <= self._allowed(config, is_jsx)

    async def reach(self, config: str) -> set[str]:
        """A config's own files, and all that they import."""
        if config not in (known := self._reach):  # A change meanwhile replaces `_reach`.
            pending = list(self.members(config))
            found = set(pending)
            for count, path in enumerate(pending):
                new = self._modules.imported_by(path, config) - found
                found |= new
                pending += new
                if count % 64 == 63:
                    await asyncio.sleep(0)
            known[config] = found
        return known[config]

    @cached_property
    def _configs(self) -> list[str]:
        return sorted(configs_in(self._server.disk.tree.files))

    @cached_property
    def _projects(self) -> list[str]:
        """The configs that a server would load: those with a usual name, and their references."""
        usual = [each for each in self._configs if posixpath.basename(each) in DEFAULT_NAMES]
        loaded = set(usual).union(*map(self._references, usual))
        return [each for each in self._configs if each in loaded]

    def _find_rivals(self, owner: str, is_jsx: bool) -> list[tuple[str, bool]]:
        """The configs that are stricter than one, each with whether it lies above that."""
        rivals = [
            config
            for config in self._projects
            if not self._allowed(owner, is_jsx) <= self._allowed(config, is_jsx)
            and self._worktree(config) == self._worktree(owner)
            # A project reads only the declarations of one that it refers to.
            and owner not in self._references(config)
        ]
        rivals.sort(key=lambda each: len(self._allowed(each, is_jsx)))
        return [(each, _is_above(each, owner)) for each in rivals]

    def _find_if_overrules(self, config: str, owner: str) -> bool:
        """Whether a config's check of a nested project counts. Many are only bases, or catch-alls
        for an editor: so it must turn on a check that the nested one has not chosen to turn off.
        """
        outer, inner = f"{self._root}/{config}", f"{self._root}/{owner}"
        turns_on = strictness.unchecked(inner) - strictness.unchecked(outer)
        return bool(turns_on) and outer not in bases_of(inner)

    def _find_members(self, config: str) -> list[str]:
        """The files that it names, less those of nested projects. First come the likeliest to make
        a server load it: those beside or below it that are no other project's.
        """
        starts = {re.split(r"[*?]", each)[0] for each in self._globs(config)}
        near = {path for start in starts for path in self._modules.starting_with(start)}
        named = (path for path in sorted(near) if self.names(config, path))
        own = [p for p in named if not _is_above(config, self._nearest_in(posixpath.dirname(p)))]
        return sorted(own, key=lambda p: (self.owner(p) != config, not p.endswith((".ts", ".tsx"))))

    def _globs(self, config: str) -> list[str]:
        """Its patterns, from the workspace's root, whose own name may look like a wildcard."""
        if (patterns := self._inputs(config)) is None:
            return [posixpath.dirname(f"/{config}")]
        return [each.removeprefix(self._root) or "/" for each in patterns]


def _is_above(config: str, other: str | None) -> bool:
    outer, inner = posixpath.dirname(f"/{config}"), posixpath.dirname(f"/{other or config}")
    return outer != inner and holds(outer, inner)
