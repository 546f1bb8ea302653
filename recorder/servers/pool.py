"""The workspace's server instances: one per server and project root, shared by sessions."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ...replay.model.file_names import extension, is_code
from ..client.places import Places
from ..lsp.server import Server
from ..lsp.spec import ServerSpec, Site, Surroundings
from ..store.live_tape import LiveTape
from ..workspace.checkouts import worktree_of, worktrees_of
from ..workspace.disk import Change, Disk
from ..workspace.file_types import forget_folders
from ..workspace.tree import Kind
from .config import Config
from .instance import Instance
from .mirror import Mirror
from .roots import project_of, root_of

IDLE_SECONDS, IDLE_MIRROR_SECONDS = 15 * 60, 3 * 60


class Project(NamedTuple):
    """A folder with one of a language's markers, and the instance that serves it."""

    instance: Instance
    folder: str


class Pool:
    def __init__(self, places: Places, disk: Disk, new_tape: Callable[[str], LiveTape]) -> None:
        self._places = places
        self._disk = disk
        self._new_tape = new_tape
        # By label, each with the spec and environment that it is for: sessions may differ in those.
        self._instances: dict[str, list[tuple[object, Instance]]] = {}
        self._mirrors: dict[str, Mirror] = {}
        self._used: set[str] = set()
        self._layouts: dict[tuple[str, Config, frozenset[str]], dict[str, Project]] = {}

    def __iter__(self) -> Iterator[Instance]:
        return iter([each for same_label in self._instances.values() for _, each in same_label])

    def serving(self, path: str, config: Config) -> list[Instance]:
        return [self.instance_for(path, spec, config) for spec in config.covering(path)]

    def instance_for(self, path: str, spec: ServerSpec, config: Config) -> Instance:
        folder = config.linted_from(path, spec) if spec.linter else self._project(spec, path)
        return self.at(folder or "", spec, config)

    def at(self, folder: str, spec: ServerSpec, config: Config) -> Instance:
        """The instance for a folder of the workspace, which is not started until it is used."""
        label = f"{spec.name}@{folder}" if folder else spec.name
        same_label = self._instances.setdefault(label, [])
        wanted = spec, config.environment_of(spec)
        for given, instance in same_label:
            if given == wanted:
                return instance
        root = os.path.normpath(os.path.join(self._places.root, folder))
        scratch = f"{self._places.folder}/servers/{_file_name(label)}"
        workspace, runtime = self._places.root, self._places.runtime
        site = Site(workspace, root, scratch, config.masks, config.env, runtime=runtime)
        partner = self.at(folder, spec.partner, config) if spec.partner else None

        def around() -> Surroundings:
            files = list(self._disk.tree.files)
            return Surroundings(self._places.root, folder, config.env, files, config.is_untrusted)

        def installed() -> ServerSpec:
            return config.for_project(spec, folder)

        instance = Instance(
            label, spec, site, config.env, self._disk, self._new_tape, partner, around, installed
        )
        same_label.append((wanted, instance))
        return instance

    async def mirror(self, instance: Instance, server: Server) -> Mirror:
        """The mirror of an instance's present run."""
        earlier = self._mirrors.get(instance.label)
        if earlier and earlier.original is server:
            return earlier
        mirror = Mirror(server, instance, self._disk, self._new_tape)
        self._mirrors[instance.label] = mirror
        if earlier:
            await asyncio.shield(earlier.instance.retire())
        return mirror

    def project(self, path: str, spec: ServerSpec, config: Config) -> Project:
        return Project(
            self.instance_for(path, spec, config), project_of(self._places.root, path, spec)
        )

    async def layout(
        self, spec: ServerSpec, config: Config, near: Collection[str]
    ) -> dict[str, Project]:
        """The project of each of a language's files, in the worktrees that hold those `near`."""
        await asyncio.shield(self._disk.scanned)
        root, layouts = self._places.root, self._layouts
        worktrees = frozenset(worktrees_of(root, near).values())
        if (key := (spec.name, config, worktrees)) not in layouts:
            by_folder: dict[str, Project | None] = {}
            layout = {}
            for path in self._disk.index.files(spec.sources):
                if (folder := os.path.dirname(path)) not in by_folder:
                    is_near = worktree_of(root, path) in worktrees
                    by_folder[folder] = self.project(path, spec, config) if is_near else None
                    await asyncio.sleep(0)
                if project := by_folder[folder]:
                    layout[path] = project
            layouts[key] = layout
        return layouts[key]

    def apply_changes(self, changes: list[Change]) -> None:
        if any(not change.ignored and not is_code(change.path) for change in changes):
            forget_folders()
        for instance in self:
            instance.apply_changes(changes)
        for mirror in self._mirrors.values():
            mirror.notice(changes)
        specs = [instance.spec for instance in self]
        if any(
            c.kind is not Kind.CHANGED
            or not extension(c.path)
            or any(s.sources.configures(c.path) for s in specs)
            for c in changes
        ):
            self.forget_layouts()

    def forget_layouts(self) -> None:
        self._layouts = {}

    def note_use(self, spec: ServerSpec) -> None:
        if spec.name not in self._used:
            self._used.add(spec.name)
            with suppress(OSError):
                self._mark(spec).touch()

    def was_used(self, spec: ServerSpec) -> bool:
        """Whether any daemon has used this server in this workspace."""
        return spec.name in self._used or self._mark(spec).exists()

    async def stop_idle(self) -> None:
        patience = dict.fromkeys(self, IDLE_SECONDS)
        patience |= {each.instance: IDLE_MIRROR_SECONDS for each in self._mirrors.values()}
        idle = (each for each in patience if time.monotonic() - each.used_at > patience[each])
        await asyncio.gather(*(each.stop() for each in idle if each.running))

    async def stop(self) -> None:
        instances = [*self, *(mirror.instance for mirror in self._mirrors.values())]
        self._instances, self._mirrors, self._layouts = {}, {}, {}
        await asyncio.gather(*(each.retire() for each in instances))

    def _mark(self, spec: ServerSpec) -> Path:
        return Path(self._places.folder, f"used-{_file_name(spec.name)}")

    def _project(self, spec: ServerSpec, path: str) -> str:
        if spec.folder is None:
            return root_of(self._places.root, path, spec)
        top = worktree_of(self._places.root, path)
        fixed = self._places.identify(os.path.join(self._places.root, top, spec.folder))
        return "" if fixed == self._places.root else fixed


def _file_name(label: str) -> str:
    return quote(label, safe="@")[-200:]
