"""What a workspace holds, seen without a daemon: its languages, and what waits for trust."""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from ...replay.model.file_names import is_named
from ..lsp.spec import ServerSpec, Surroundings
from .config import Config
from .linters import linted_from
from .roots import root_of

# A folder with one of these may have tools of its own.
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py", "composer.json")


class Survey:
    """`config` gains the servers that only a subproject has."""

    def __init__(self, config: Config, files: list[str]) -> None:
        self._config = config
        self._files = files
        for manifest in (path for path in files if path.endswith(_MANIFESTS)):
            config.search(posixpath.dirname(manifest))

    def count(self, spec: ServerSpec) -> int:
        """How many of the workspace's files are for a server."""
        own = filter(spec.types.covers, self._files)
        return sum(not spec.linter or self._config.linted_from(p, spec) is not None for p in own)

    @cached_property
    def linters(self) -> list[tuple[ServerSpec, str]]:
        """Each linter that is configured here, as it would start, with the folder it starts in."""
        config = self._config
        return [
            (config.for_project(spec, folder), folder)
            for spec in config.linters
            for folder in sorted(set(self._roots(spec)))
        ]

    def as_installed(self, linter: ServerSpec) -> ServerSpec:
        """A linter as some project here has it, or else as the workspace's root has."""
        own = (s for s, _ in self.linters if s.name == linter.name and not s.launches[0].refusal)
        return next(own, None) or self._config.for_project(linter, "")

    def missing_linters(self) -> list[ServerSpec]:
        """Those that some project here has a configuration for, and cannot start."""
        return [*{s.name: s for s, _ in self.linters if s.launches[0].refusal}.values()]

    def lacking(self, but: Collection[str] = ()) -> list[ServerSpec]:
        """The missing servers with files here that no other serves, those with most files first.

        The missing linters follow. Files with a name in `but` do not count.
        """
        config, counts = self._config, Counter[str]()
        for spec in config.missing:
            own = (
                path for path in filter(spec.types.covers, self._files) if not is_named(path, but)
            )
            counts[spec.name] = sum(not config.covering(path) for path in own)
        lacking = (spec for spec in config.missing if counts[spec.name])
        return sorted(lacking, key=lambda spec: -counts[spec.name]) + self.missing_linters()

    def waiting(self) -> dict[str, list[str]]:
        """For each cause, the servers that wait for trust because of it."""
        config, waiting = self._config, dict[str, list[str]]()
        for spec in (*config.missing, *self.missing_linters()):
            if cause := config.waiting.get(spec.name):
                waiting.setdefault(cause, []).append(spec.name)
        specs = (*config.servers, *config.linters)
        for spec in specs if config.is_untrusted(config.places.root) else ():
            for cause in self._causes(spec):
                waiting.setdefault(cause, []).append(spec.name)
        return waiting

    def _causes(self, spec: ServerSpec) -> list[str]:
        config, causes = self._config, dict[str, None]()
        env = {**config.env, "PATH": ""}  # So that no toolchain is run to ask for its folders.
        for folder in sorted(set(self._roots(spec))):
            around = Surroundings(config.places.root, folder, env, self._files, config.is_untrusted)
            spec.adapt(spec, around._replace(on_waiting=causes.setdefault))
        return [*causes]

    def _roots(self, spec: ServerSpec) -> Iterator[str]:
        """The folders of its instances, judged by a file of each kind in each folder."""
        workspace, linter = self._config.places.root, spec.linter
        if linter:
            configs = (path for path in self._files if path.endswith(linter.names))
            folders = set(map(posixpath.dirname, configs))
            configured = (each for each in folders if linter.configs(workspace, each))
            yield from (linted_from(workspace, each, spec) or "" for each in configured)
        elif spec.markers:
            for kind in spec.languages:
                examples = filter(spec.covers, self._examples.get(kind, {}).values())
                yield from (root_of(workspace, path, spec) for path in examples)

    @cached_property
    def _examples(self) -> dict[str, dict[str, str]]:
        """By extension and folder, one file."""
        examples: dict[str, dict[str, str]] = {}
        for path in self._files:
            examples.setdefault(path[path.rfind(".") :], {})[path.rpartition("/")[0]] = path
        return examples
