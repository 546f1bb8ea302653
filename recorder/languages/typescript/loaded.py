"""Which projects a TypeScript server keeps in memory. One stays while a file of it is open."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ....replay.model.paths import holds
from ...lsp.server import Server
from ...workspace.sources import read_if_possible

# This bounds the files of the projects that are kept.
MAX_LOADED_FILES = 2500
# The size assumed of a project whose files the server does not list.
ASSUMED_FILES = 400


@dataclass
class TsProject:
    """`files` are all that its program has held since `listed_at`, if the server lists them.

    Its `anchor` is the file that is held open to keep it loaded.
    """

    config: str
    listed_at: float
    anchor: str = ""
    files: set[str] | None = None
    size: int = ASSUMED_FILES
    is_stale: bool = False


class LoadedProjects:
    """`config_of` gives the config that checks a file."""

    def __init__(self, server: Server, config_of: Callable[[str], str | None]) -> None:
        self._server, self._config_of = server, config_of
        self._projects: dict[str, TsProject] = {}
        # By config, the stricter ones that have judged its files. They stay loaded with it.
        self._companions: dict[str, set[str]] = {}
        self._in_use = Counter[str]()

    def is_anchor(self, path: str) -> bool:
        return any(each.anchor == path for each in self._projects.values())

    def lies_in(self, project: TsProject, path: str) -> bool:
        """Whether the server would find the project from this file."""
        location = posixpath.join(self._server.client.workspace, path)
        return holds(posixpath.dirname(project.config), location)

    @contextmanager
    def in_use(self, *configs: str) -> Iterator[None]:
        self._in_use.update(configs)
        try:
            yield
        finally:
            self._in_use.subtract(configs)

    def accompany(self, config: str, companion: str) -> None:
        self._companions.setdefault(config, set()).add(companion)

    def keep(self, project: TsProject, path: str, text: str) -> None:
        """Holds a file of the project open, and lets go of the projects used longest ago."""
        documents, workspace = self._server.documents, self._server.client.workspace
        if project.anchor not in documents.open:
            is_outside = not self.lies_in(project, path)
            if is_outside and (old := read_if_possible(workspace, project.anchor)) is not None:
                path, text = project.anchor, old
            project.anchor = path
            documents.borrow(path, text)
        earlier = self._projects.pop(project.config, project)
        self._projects[project.config] = project
        if earlier.anchor != project.anchor:
            documents.give_back(earlier.anchor)
        room = 0 if self._server.launch.keeps_one_project else MAX_LOADED_FILES
        needed = {project.config, *+self._in_use}
        needed = needed.union(*(self._companions.get(each, ()) for each in needed))
        for config in [each for each in self._projects if each not in needed]:
            if sum(each.size for each in self._projects.values()) <= room:
                break
            self._let_go(self._projects.pop(config))

    def _let_go(self, project: TsProject) -> None:
        """Closes its files too, unless a session's latest is among them."""
        documents = self._server.documents
        held = [each for each, document in documents.open.items() if document.holders]
        own = [each for each in held if self._config_of(each) == project.config]
        for each in own if own[-1:] != held[-1:] else ():
            documents.close(each)
        documents.give_back(project.anchor)
