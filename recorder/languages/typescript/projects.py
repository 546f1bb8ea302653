"""Asking a TypeScript server about each file in the project that holds it."""

import os
import posixpath
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain

from ....replay.model.events import Json
from ....replay.model.file_names import extension
from ....replay.model.paths import upwards
from ....replay.protocol.uris import is_inside, relative
from ...lsp.client import EventSink, Excluded, ServerRefusal
from ...lsp.diagnostics import Checker, CheckResult
from ...lsp.server import Server
from ...workspace.disk import Change
from ...workspace.tree import Kind
from .dialects import unresolved_components
from .includers import Includers
from .loaded import LoadedProjects, TsProject
from .loose_scripts import LooseScripts
from .modules import IMPORT, Imports
from .tsconfig_files import DEFAULT_NAMES

_PACKAGE = re.compile(r"(?:^|/)node_modules/(?:@[^/]+/)?[^./][^/]*(?:/package\.json)?$")
# Where Prisma and pnpm write, but not what Vue's plugin writes at each start.
_HIDDEN_TYPES = re.compile(r"node_modules/\.(?!vue-global-types/).*\.[cm]?ts$")
_IN_NO_PROJECT = "no tsconfig.json includes it"
# So many of a config's files are opened, in search of one that has the server load it.
MAX_ENTRANCES = 5


class ProjectChecker(Checker):
    """One server holds all projects of a repository, and loads each as a file of it is opened."""

    searches_all = False
    # Unless a question names a project, a closed file is judged in any loaded one that holds it.
    can_name_project = False

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._projects: dict[str, TsProject] = {}
        # The config that checks each file: empty where none is meant to, None where none does.
        self._configs: dict[str, str | None] = {}
        self._loaded = LoadedProjects(server, lambda path: self._configs.get(path))
        # The files in which those have found more than their own project.
        self._faulted: set[str] = set()
        self._deleted_at: dict[str, float] = {}
        self._imports = Imports(server.disk)
        self._scripts = LooseScripts(server, self._is_loose)
        self._forget_includers()

    async def result(self, path: str, tape: EventSink, hurried: bool) -> CheckResult:
        return await self._scripts.alone(path, partial(super().result, path, tape, hurried))

    async def admit(self, path: str, text: str) -> None:
        await super().admit(path, text)
        if self._configs.get(path) is None and self._needs_project(path):
            with suppress(ServerRefusal):
                if await self._config_of(path):  # An import may have brought it into one.
                    self._configs.pop(path, None)
                    return
                self._configs[path] = None
        await self._find_includer(path, text)
        if self._configs.get(path, "") is None:
            raise Excluded(_IN_NO_PROJECT)
        project = self._projects.get(self._configs.get(path) or "")
        if project and not self._loaded.lies_in(project, path):
            self._loaded.keep(project, path, text)

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        await super().admit(path, text)
        await self._know_project(path, text)
        await self._find_includer(path, text)
        if (config := self._configs[path]) is None:
            holders = (
                each.config for each in self._projects.values() if path in (each.files or ())
            )
            if (config := next(holders, None)) is None:
                raise Excluded(_IN_NO_PROJECT)
            self._configs[path] = config
        if (project := self._projects.get(config)) is None or project.files is None:
            return True
        for other in await self._stricter(path) if changed else ():
            if not changed.keys().isdisjoint(await self._includers.reach(other)):
                return True
        return any(
            each in project.files
            or not self.server.spec.covers(each)
            or "node_modules/" in each
            or (not exists and self._deleted_at.get(each, 0) < project.listed_at)
            for each, exists in changed.items()
        )

    async def project_of(self, path: str, text: str) -> str:
        await self.can_affect(path, text, {})
        return self._configs[path] or path

    async def regroup(self, groups: list[list[str]], changed: Collection[str]) -> list[list[str]]:
        """By config, as each takes seconds to load. Those that import a changed file come first."""
        by_config: dict[str, list[str]] = {}
        for path in chain(*groups):
            by_config.setdefault(self._likely_config(path) or "", []).append(path)
        configs = filter(None, by_config) if len(by_config) > 1 else ()
        apart = {c for c in configs if (await self._includers.reach(c)).isdisjoint(changed)}
        return [by_config[config] for config in sorted(by_config, key=apart.__contains__)]

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        if project := self._projects.get(self._configs.get(path) or ""):
            self._loaded.keep(project, path, text)
            if self.can_name_project and self._loaded.lies_in(project, path):
                return await self._peek(path, whole)
        with self.server.documents.borrowed(path, text):
            return await self._scripts.alone(path, partial(self._peek, path, whole))

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        options = self.server.launch.options
        has_plugins = isinstance(options, dict) and options.get("plugins")
        for suffix in unresolved_components(diagnostics):
            if not (has_plugins and self.server.spec.covers(f"a{suffix}")):
                return f"it imports a {suffix} file, which TypeScript cannot read without a plugin"
        return None

    def misses(self, change: Change) -> bool:
        """It keeps where it found a package, and passes over hidden folders among packages."""
        return bool(_PACKAGE.search(change.path) or _HIDDEN_TYPES.search(change.path))

    def on_changes(self, changes: list[Change], version: int) -> None:
        documents, changed = self.server.documents, [change.path for change in changes]
        for path in list(documents.open):  # A server looks for a file's project as it is opened.
            if self._configs.get(path, "") is None and changed != [path]:
                documents.close(path)
        for change in changes:
            if self.server.spec.sources.configures(change.path):
                self._projects, self._configs = {}, {}
            elif change.kind is Kind.DELETED:
                self._deleted_at[change.path] = time.monotonic()
            self._imports.forget(change.path)
            is_source = self.server.spec.covers(change.path)
            if not is_source or change.kind is not Kind.CHANGED:
                self._forget_includers()
            elif _changes_imports(change):
                self._includers.forget_imports(change.path)
                self._loose = set[str]()
            for project in self._projects.values():
                project.is_stale = project.is_stale or self._may_grow(project, change)

    def _may_grow(self, project: TsProject, change: Change) -> bool:
        """Whether a change may bring more files into a project's program."""
        files, folder = project.files or (), posixpath.dirname(change.path)
        if change.kind is Kind.CREATED:
            is_below = self._absolute(change.path).startswith(posixpath.dirname(project.config))
            return is_below or folder in map(posixpath.dirname, files)
        return change.path in files and (_changes_imports(change) or change.kind is Kind.DELETED)

    def _forget_includers(self) -> None:
        self._includers = Includers(self.server, self._nearest_config, self._imports)
        # The files that no project was found to hold from another folder.
        self._loose = set[str]()

    async def _peek(self, path: str, whole: bool) -> CheckResult:
        return await self.ask(path, self.server.client.own)

    async def _stricter(self, path: str) -> list[str]:
        owner = self._owner(path)
        return await self._includers.stricter(path, owner) if owner else []

    def _owner(self, path: str) -> str | None:
        if config := self._configs.get(path):
            return relative(self.server.client.workspace, config)
        return self._includers.owner(path) if _can_be_input(path) else None

    def _likely_config(self, path: str) -> str | None:
        """The last config that the server loads in its search for a file's project."""
        owner = self._owner(path)
        if owner is None or self._configs.get(path) or self._includers.names(owner, path):
            return owner
        above = [owner, *self._configs_above(path)]
        return next((each for each in above if self._includers.names(each, path)), above[-1])

    async def second_look(
        self, result: CheckResult, path: str, tape: EventSink, hurried: bool
    ) -> CheckResult:
        """`tsc` gives a file's errors in each project that holds it, by that one's options."""
        stricter, own, judged = await self._stricter(path), result.diagnostics, list[str]()
        if stricter and hurried and path not in self._faulted:
            return result._replace(deferred=True)
        for config in stricter:
            if not all(self._includers.is_stricter(config, each, path) for each in judged):
                continue
            owner = self._absolute(self._owner(path) or "")
            with self._loaded.in_use(owner, self._absolute(config)):
                project = await self._load(config)
                if project and (project.files is None or path in project.files):
                    self._loaded.accompany(owner, project.config)
                    result = await self._add_verdict(result, project, path, tape)
                    judged += [config] if project.files else []
        if stricter and any(each not in own for each in result.diagnostics):
            self._faulted.add(path)
        return result

    async def _add_verdict(
        self, result: CheckResult, project: TsProject, path: str, tape: EventSink
    ) -> CheckResult:
        """A file's result, with what another project finds in it."""
        raise NotImplementedError

    async def _load(self, config: str) -> TsProject | None:
        """The project of a config, with its files if they can be listed."""
        return await self._open(config)

    async def _open(self, config: str) -> TsProject | None:
        """Has the server load a config's project, and keep it."""
        for entrance in self._includers.members(config)[:MAX_ENTRANCES]:
            text = self.server.disk.text(entrance) or ""
            project = await self._know_project(entrance, text)
            if project and project.config == self._absolute(config):
                self._loaded.keep(project, entrance, text)
                return project
        return None

    async def _config_of(self, path: str) -> str:
        """The config of an open file's project; empty if it is in none."""
        raise NotImplementedError

    async def _describe(self, path: str) -> tuple[str, list[str] | None]:
        """The config of an open file's project, if any, and its program's files, if known."""
        raise NotImplementedError

    async def _know_project(self, path: str, text: str) -> TsProject | None:
        project = self._projects.get(self._configs.get(path) or "")
        if path not in self._configs or (project and project.is_stale):
            await self._find_project(path, text)
        return self._projects.get(self._configs.get(path) or "")

    async def _find_includer(self, path: str, text: str) -> None:
        """Gives a file that has no project to one that includes or imports it from elsewhere."""
        if self._configs.get(path) or path in self._loose or not _can_be_input(path):
            return
        includers, loose = self._includers, self._loose
        nearest = self._nearest_config(path)
        for config in await includers.holding(path):
            if config != nearest and (project := await self._open(config)):
                with suppress(ServerRefusal):  # TypeScript 7 updates a project only when asked.
                    await self._config_of(project.anchor)
                self._reopen(path)
                if await self._holds(project, path, text):
                    self._configs[path] = project.config
                    return
        loose.add(path)
        if not self._needs_project(path):  # If a config names it, the server's defaults are wrong.
            self._configs[path] = None if includers.naming(path) else ""

    def _reopen(self, path: str) -> None:
        """A server looks for a file's project as it is opened."""
        if document := (documents := self.server.documents).open.get(path):
            documents.close(path)
            for tape in document.holders:
                documents.hold(path, document.text, tape)

    async def _holds(self, project: TsProject, path: str, text: str) -> bool:
        if project.files is not None:
            return path in project.files
        with suppress(ServerRefusal), self.server.documents.borrowed(path, text):
            return await self._config_of(path) == project.config
        return False

    async def _find_project(self, path: str, text: str) -> None:
        documents = self.server.documents
        was_open = path in documents.open
        try:
            documents.borrow(path, text)
            config, listed = await self._describe(path)
            if config:
                self._configs[path] = config
                self._loaded.keep(self._note_project(config, listed, path), path, text)
            else:
                self._configs[path] = None if self._needs_project(path) else ""
        except ServerRefusal:  # Each file is then opened, and judged in whatever holds it.
            self._configs[path] = ""
        finally:
            if not was_open and not self._loaded.is_anchor(path):
                documents.give_back(path)

    def _note_project(self, config: str, listed: list[str] | None, path: str) -> TsProject:
        """Gives the project the `listed` files that have the same nearest config as `path`."""
        project = self._projects.setdefault(config, TsProject(config, time.monotonic()))
        project.is_stale = False
        if listed is not None:
            files = (relative(self.server.client.workspace, each) for each in listed)
            own = {file for file in files if is_inside(file) and "node_modules/" not in file}
            project.files, project.size = own | (project.files or set()), len(listed)
            nearest, folders = self._nearest_config(path), set(map(posixpath.dirname, own))
            folders = {each for each in folders if self._nearest_config(f"{each}/.") == nearest}
            # A file that it merely imports may be that of a second config in the same folder.
            name, includers = relative(self.server.client.workspace, config), self._includers
            members = (
                file
                for file in own
                if posixpath.dirname(file) in folders
                and (includers.names(name, file) or includers.owner(file) == name)
            )
            self._configs = dict.fromkeys(members, config) | self._configs
        return project

    def _needs_project(self, path: str) -> bool:
        """Whether a tsconfig is meant to hold the file."""
        return _can_be_input(path) and bool(self._nearest_config(path))

    def _is_loose(self, path: str) -> bool:
        return is_inside(path) and not self._configs.get(path) and not self._needs_project(path)

    def _nearest_config(self, path: str) -> str | None:
        return next(self._configs_above(path), None)

    def _configs_above(self, path: str) -> Iterator[str]:
        folders = upwards(posixpath.dirname(path).strip("/"))
        configs = (posixpath.join(folder, name) for folder in folders for name in DEFAULT_NAMES)
        return (each for each in configs if os.path.exists(self._absolute(each)))

    def _absolute(self, path: str) -> str:
        return posixpath.join(self.server.client.workspace, path)


def _can_be_input(path: str) -> bool:
    return is_inside(path) and bool(extension(path))


def _changes_imports(change: Change) -> bool:
    return IMPORT.findall(change.before or "") != IMPORT.findall(change.text or "")
