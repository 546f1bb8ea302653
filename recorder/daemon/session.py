"""A live session: its tape, its config, and the files that it tracks."""

import asyncio
import posixpath
import time
from collections.abc import Awaitable, Callable, Iterable

from ...replay.fold import moves
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Abandoned, Checked, Confirmed, Seen, Shifted, Unchecked, Warned
from ...replay.model.paths import upwards
from ..lsp.server import Server
from ..lsp.spec import ServerSpec
from ..servers import advice
from ..servers.config import Config
from ..servers.instance import Instance
from ..servers.pool import Pool, Project
from ..store.live_tape import LiveTape
from ..workspace.disk import Change, Disk
from ..workspace.sources import Unreadable, read_source
from ..workspace.tree import Kind
from .history import History

# Takes in the changes on disk, if a file that passes the test is among them.
KeepUp = Callable[[Callable[[str], bool]], Awaitable[None]]


class LiveSession:
    def __init__(
        self, tape: LiveTape, config: Config, disk: Disk, pool: Pool, history: History
    ) -> None:
        self.tape = tape
        self.state = tape.state
        self.disk = disk
        self.pool = pool
        self.history = history
        self.used_at = time.monotonic()
        # The projects of the files that it has tracked.
        self.projects: set[Project] = set()
        # By agent and path, what ignored files held before a command. No tape has these texts.
        self.ignored_old_texts: dict[tuple[str, str], str | None] = {}
        # Its `Checks` set this.
        self.check_again: Callable[[list[str]], object] = lambda paths: None
        self.configure(config)

    def configure(self, config: Config) -> None:
        self.config, self.projects = config, set()
        self._linters: dict[str, list[Instance]] = {}
        self.tape.record(config.event())
        for problem in config.problems:
            self.warn(problem)

    def warn(self, text: str) -> None:
        if text not in self.state.warnings:
            self.tape.record(Warned(text, text))

    def tracks(self, path: str) -> bool:
        return path in self.state.documents and self.state.documents[path].changed_at > 0

    def text(self, path: str) -> str:
        return self.state.document(path).text or ""

    def instances(self, path: str) -> list[Instance]:
        """The instances that judge the file now: none if it is gone or unreadable."""
        document = self.state.documents.get(path)
        if not (document and document.servers):
            return []
        return self.pool.serving(path, self.config) + self._linters.get(path, [])

    def linting(self, path: str) -> list[ServerSpec]:
        """The file's linters. What git ignores is no part of the project that they are run on."""
        ignored = self.disk.tree.ignored
        return [] if any(each in ignored for each in upwards(path)) else self.config.linting(path)

    def track(self, path: str, asked: bool = True, moved_from: str = "") -> Unchecked | None:
        """Puts the file's text on the tape, or the reason why no server will see it.

        Linters see it only once the session has `asked` for it, and not for being a dependent.
        """
        projects = [
            self.pool.project(path, each, self.config) for each in self.config.covering(path)
        ]
        self.projects.update(projects)
        servers = [project.instance.label for project in projects]
        was_linted = any(map(self.state.is_linter, self.state.document(path).servers))
        if asked or was_linted or path in self._linters:
            servers += [instance.label for instance in self._lint(path)]
        # No server judges a file of settings, but a baseline needs its texts.
        is_followed = servers or (self.tracks(path) and self.config.concerned(path))
        text = self.disk.text(path) if is_followed else None
        document = self.state.documents.get(path)
        known = (document.text, document.servers) if document else (None, [])
        now = text, servers if text is not None else []
        if now != known:
            self.tape.record(Seen(path, *now, moved_from=moved_from))
        if projects and text is not None:
            return None
        obstacle = Unchecked(path, Verdict.NO_SERVER, advice.no_server(self.config, path))
        if servers and text is None:
            try:
                read_source(self.disk.root, path)
                obstacle = Unchecked(path, Verdict.NEVER_SEEN, f"{path} does not exist")
            except Unreadable as error:
                obstacle = Unchecked(path, error.verdict, str(error))
        self.fail(obstacle)
        return obstacle

    def track_old_text(self, path: str, text: str | None, staged: bool = False) -> None:
        """Puts on the tape what a file held before its latest change. `track` must follow."""
        servers = [each.label for each in self.pool.serving(path, self.config) + self._lint(path)]
        self.tape.record(Seen(path, text, servers if text is not None else [], staged))

    def old_texts(self, agent: str, server: str) -> dict[str, str | None]:
        """What the files of a sweep held before the agent changed them, where that is known."""
        changes, kept = self.state.agent(agent).sweeps[server].changes, self.ignored_old_texts
        return {
            path: change.old.text if change.old else kept[agent, path]
            for path, change in changes.items()
            if change.old or (agent, path) in kept
        }

    def fail(self, failure: Unchecked) -> None:
        if self.state.document(failure.path).failures.get(failure.server) != failure:
            self.tape.record(failure)

    def notice(self, changes: list[Change]) -> None:
        """The tape learns the new text of its own files; of others, only that some changed."""
        own = [change.path for change in changes if self.tracks(change.path)]
        if len(own) < len(changes):
            self.doubt_results()
        names = {posixpath.basename(change.path) for change in changes}
        for spec in self.config.linters:
            if spec.linter and names & {*spec.linter.names, *spec.linter.ignore_files}:
                self.config.forget_linted()  # It may have come, or gone.
                self.config.linted_files.forget()
                own += filter(spec.covers, self._linters)
        for path in dict.fromkeys(own):
            self.track(path, asked=False)
        if any(change.kind is not Kind.CHANGED for change in changes):
            self.follow_moves(self.history.created())

    def follow_moves(self, new_files: Iterable[str]) -> None:
        """Tracks any of these that takes the place of a deleted file with an agent's findings."""
        if lost := moves.lost(self.state):
            unseen = (p for p in new_files if not self.tracks(p) and self.config.covering(p))
            texts = {path: text for path in unseen if (text := self.disk.text(path))}
            for old, text in lost.items():
                if new := moves.most_alike(text, texts):
                    self.track(new, asked=False, moved_from=old)
                    del texts[new]

    @property
    def runs_a_command(self) -> bool:
        return any(agent.commands for agent in self.state.agents.values())

    def doubt_results(self) -> None:
        if self.state.documents and self.state.changed_at != self.state.seq:
            self.tape.record(Shifted())

    def on_push(self, server: Server, path: str) -> None:
        if server.pull_providers(path):  # The push is only a part, so the file is asked about anew.
            self.check_again([path])
            return
        proof, version = server.documents.push_proof, server.documents.open[path].pushed_version
        self.tape.record(Checked(server.client.label, path, proof, version=version))

    def _lint(self, path: str) -> list[Instance]:
        """Looks anew for the instances that lint a file."""
        specs = self.linting(path)
        self._linters[path] = [self.pool.instance_for(path, spec, self.config) for spec in specs]
        return self._linters[path]


class PendingOffer:
    """An answer on its way to a client, which counts as delivered once the client confirms it."""

    def __init__(self, tape: LiveTape, call: int) -> None:
        self._tape = tape
        self._call = call
        self._expiry: asyncio.TimerHandle | None = None

    def expire_in(self, seconds: float) -> None:
        self._expiry = asyncio.get_running_loop().call_later(seconds, self.settle, False)

    def settle(self, confirmed: bool) -> None:
        if self._expiry:
            self._expiry.cancel()
        if self._call in self._tape.state.offers:
            self._tape.record((Confirmed if confirmed else Abandoned)(self._call))
