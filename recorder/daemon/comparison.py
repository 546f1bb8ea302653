"""Asking one server about files that an agent's edits may have broken.

A file that shows problems needs a baseline. That is the server's answer from before, if it is at
hand; else its answer while it is shown the old texts; else, where it cannot be, its mirror's. The
traffic goes on the server's own tape, and is copied to the session's only where it holds news.
"""

import asyncio
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from msgspec import ValidationError
from msgspec.structs import replace

from ...replay.fold import owed
from ...replay.fold.results import read
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Baseline, Json, Sent, Unchecked
from ..lsp.client import Excluded, ServerCrash, ServerError, ServerTimeout
from ..lsp.diagnostics import CheckResult
from ..lsp.server import Server
from ..servers.instance import Instance
from ..workspace import packages
from .session import KeepUp, LiveSession

# Requests in flight, at a server that need not open a file. An urgent one may queue behind them.
WIDTH = 4
# The files that share one look at the old texts are gathered for this long at first, up to this
# many. Each look makes the server start its work anew, so every next batch gets twice the time.
BATCH_SECONDS, BATCH_FILES = 1.0, 64


@dataclass
class Tally:
    """What became of a sweep's files. `same` gives the latest change when each was answered."""

    checked: set[str] = field(default_factory=set)
    unaffected: set[str] = field(default_factory=set)
    missed: dict[str, tuple[Verdict, str]] = field(default_factory=dict)
    same: dict[str, int] = field(default_factory=dict)
    deferred: dict[str, None] = field(default_factory=dict)


class _Answer(NamedTuple):
    """A file's result `now`, its baseline, and the result behind that if it was asked for."""

    path: str
    now: CheckResult
    baseline: Baseline
    then: CheckResult | None = None

    @property
    def older(self) -> list[Json]:
        """All the messages of the baseline."""
        return self.baseline.messages(self.then.messages if self.then else [])


@dataclass
class Comparison:
    """`todo` loses each file as it is settled, so work that is interrupted can go on."""

    session: LiveSession
    agent: str
    instance: Instance
    server: Server
    todo: dict[str, None]
    tally: Tally
    keep_up: KeepUp
    hurried: bool

    def __post_init__(self) -> None:
        changes = self.session.state.agent(self.agent).sweeps[self.server.spec.name].changes
        texts = {path: self.session.disk.peek(path) for path in changes}
        self._exists = {path: text is not None for path, text in texts.items()}
        olds = self.session.old_texts(self.agent, self.server.spec.name)
        self._old_texts = {path: old for path, old in olds.items() if old != texts[path]}
        self._is_on_tape = all(changes[path].old for path in self._old_texts)
        self._has_mirror = False
        self._irreversible = [path for path in changes if path not in olds]
        self._width = WIDTH if self.server.checker.checks_unopened else 1

    async def run(self) -> None:
        """Settles `todo`, or gives way to pressing work after a batch, unless it has the mirror:
        another agent's batch in between would have that change its texts, and check them all anew.
        """
        spec, disk = self.server.spec, self.session.disk
        self._users = await packages.users(disk, spec.sources, spec.packaging, self._irreversible)
        await self._batch(seconds := BATCH_SECONDS)
        while self.todo and (self._has_mirror or not self.server.pressing_jobs):
            await self._batch(seconds := 2 * seconds)

    async def _batch(self, seconds: float) -> None:
        deadline, troubled = math.inf, dict[str, CheckResult]()
        state, label = self.session.state, self.instance.label
        for path in self.todo.keys() & self._exists.keys():  # Its own check may have settled it.
            if label not in state.awaited(path) and not owed.is_suspect(state, self.agent, [path]):
                latest = state.document(path).results.get(label)
                if not (deferred := bool(latest and latest.deferred)) or self.hurried:
                    self._count(path, deferred)
        paths = iter(list(self.todo))
        self._old_version = self.instance.baselines.version_after(
            (path, old, self.session.disk.peek(path)) for path, old in self._old_texts.items()
        )
        while len(troubled) < BATCH_FILES and time.monotonic() < deadline:
            if not (chunk := list(islice(paths, self._width))):
                break
            affected = [path for path in chunk if await self._can_affect(path)]
            for path in self.instance.baselines.clean.intersection(affected):
                if not self.session.tracks(path):  # Another sweep has asked already.
                    affected.remove(path)
                    self._count(path)
            results = await asyncio.gather(*map(self._peek, affected))
            await self._keep_up_with_disk()
            for path, result in zip(affected, results, strict=True):
                if result and not self._settle_at_once(path, result):
                    troubled[path] = result
                    deadline = min(deadline, time.monotonic() + seconds)
        if troubled:
            await self._compare(troubled)

    async def _can_affect(self, path: str) -> bool:
        if (text := self.session.disk.text(path)) is None:
            if path in self.session.disk.tree.files:
                self._miss(path, Verdict.NOT_REACHED, "it is too large, or is not text")
            self.todo.pop(path, None)
            return False
        try:
            if await self.server.checker.can_affect(path, text, self._exists):
                return True
        except ServerError as error:
            if path not in self._exists or isinstance(error, Excluded):
                self._fail(path, error)
                return False
        if path not in self._exists:  # An edited file is checked wherever it is.
            self.tally.unaffected.add(path)
            del self.todo[path]
        return path in self._exists

    async def _peek(self, path: str) -> CheckResult | None:
        text, whole = self.session.disk.text(path) or "", self.session.tracks(path)
        try:
            result = await self.server.checker.peek(path, text, whole)
            result = await self._second_look(result, path, self.hurried)
            if cause := self.server.checker.misjudgement(path, result.diagnostics):
                raise Excluded(cause)
            return result
        except ServerError as error:
            self._fail(path, error)
            return None

    async def _second_look(self, result: CheckResult, path: str, hurried: bool) -> CheckResult:
        return await self.server.checker.second_look(result, path, self.server.client.own, hurried)

    def _settle_at_once(self, path: str, now: CheckResult) -> bool:
        """Settles a file that needs no look at the old texts. Returns whether it did."""
        baselines, shows = self.instance.baselines, now.shows()
        earlier = baselines.get(self._old_version, path)
        if shows and not now.deferred:
            baselines.put(baselines.version, path, now.messages)
        is_new_file = self._old_texts.get(path, "") is None
        if not shows or is_new_file or not self._is_news(_Answer(path, now, Baseline([]))):
            baseline = Baseline([])
        elif earlier is not None and not self._is_partial(path):
            baseline = Baseline([], earlier=earlier)
        elif not self._old_texts:
            root = self.session.disk.root
            older = packages.less_lost_imports(root, now.diagnostics, self._irreversible)
            baseline = Baseline([], earlier=older or now.messages, partial=self._is_partial(path))
        else:
            return False
        self._settle([_Answer(path, now, baseline)])
        if not shows and not now.deferred and path not in self.tally.missed:
            baselines.note_clean(path)
        return True

    async def _compare(self, troubled: dict[str, CheckResult]) -> None:
        pushes = {}
        for path in troubled if await self._can_pretend() else ():
            with suppress(KeyError):
                pushes[path] = self.server.checker.earlier_push(path, self._old_version)
        if pushes:
            await self._pretend({path: (troubled.pop(path), push) for path, push in pushes.items()})
        for path, now in troubled.items():
            answer = _Answer(path, now, await self._ask_mirror(path, now.deferred))
            await self._keep_up_with_disk()
            self._settle([answer])

    async def _can_pretend(self) -> bool:
        """Whether open documents can stand for the old texts. A new file is shown as empty."""
        spec, olds = self.server.spec, self._old_texts
        if spec.linter:
            return self._is_on_tape
        is_gone = not all(self._exists[path] for path in olds)
        if not all(map(spec.covers, olds)) or (is_gone and not self.server.launch.finds_unsaved):
            return False
        if not self._is_on_tape:  # What the server is shown goes on the tape.
            return False
        new = [path for path, old in olds.items() if old is None]
        importers = (await self.session.disk.index.load(spec.sources)).importers(new)
        # Even when it is empty, a new file may shadow the module that an older import found.
        may_shadow = any(steps == 1 and path not in olds for path, steps in importers.items())
        return spec.imports.folder_is_package or not may_shadow

    async def _pretend(self, troubled: dict[str, tuple[CheckResult, Json | None]]) -> None:
        documents, text = self.server.documents, self.session.disk.text
        turns = asyncio.Semaphore(self._width)

        async def ask_again(path: str, now: CheckResult, push: Json | None) -> _Answer:
            try:
                async with turns:
                    then = await self.server.checker.peek_again(path, text(path) or "")
                    then = await self._second_look(then, path, hurried=True)
            except ServerCrash:
                raise
            except ServerError:
                return _Answer(path, now, Baseline([], partial=True))
            if then.push:  # On the tape, it would pass for the file's latest.
                return _Answer(path, now, Baseline([], None, then.messages, self._is_partial(path)))
            baseline = Baseline(then.requests, push, [], self._is_partial(path))
            return _Answer(path, now, baseline, then)

        shown = [
            sent
            for path, old in self._old_texts.items()
            for name in (path, *self.session.disk.aliases(path))
            for sent in documents.pretend(name, text(path) or "", old or "")
        ]
        answers = await asyncio.gather(*(ask_again(p, *each) for p, each in troubled.items()))
        restored = documents.stop_pretending()
        await self._keep_up_with_disk()
        self._settle(answers, shown, restored)

    async def _ask_mirror(self, path: str, hurried: bool) -> Baseline:
        mirror = await self.session.pool.mirror(self.instance, self.server)
        self._has_mirror = True
        try:
            earlier = await mirror.ask(self._old_version, self._old_texts, path, hurried)
        except ServerError:
            return Baseline([], partial=True)
        return Baseline([], earlier=earlier, partial=self._is_partial(path))

    def _settle(
        self, answers: list[_Answer], shown: Sequence[Sent] = (), restored: Sequence[Sent] = ()
    ) -> None:
        """Counts the files, and records those with news, with their traffic in its true order."""
        for answer in answers:
            is_whole = not (answer.baseline.partial or (answer.then or answer.now).deferred)
            if (messages := answer.older) and is_whole:
                self.instance.baselines.put(self._old_version, answer.path, messages)
        session, news = self.session, list(filter(self._is_news, answers))
        for answer in news:
            session.track(answer.path, asked=False)
        now = [event for answer in news for event in answer.now.traffic]
        then = [event for answer in news if answer.then for event in answer.then.traffic]
        for event in (*now, *shown, *then, *restored) if news else ():
            session.tape.record(event)
        for path, result, baseline, _ in news:
            checked = result.event(self.server, path)
            session.tape.record(replace(checked, blame=self.agent, baseline=baseline))
        for path, result, *_ in [answer for answer in answers if answer.path in self.todo]:
            self._count(path, result.deferred)
            if session.tracks(path) and session.state.awaited(path):
                self.tally.same[path] = session.state.changed_at

    def _is_partial(self, path: str) -> bool:
        """Whether a change that cannot be taken back can affect the file."""
        return self._users is None or path in self._users

    def _count(self, path: str, deferred: bool = False) -> None:
        if deferred:
            self.tally.deferred[path] = None
        self.tally.checked.add(path)
        self.tally.missed.pop(path, None)
        del self.todo[path]

    def _is_news(self, answer: _Answer) -> bool:
        path, now, baseline, _ = answer
        state, label, text = (
            self.session.state,
            self.instance.label,
            self.session.disk.text(path) or "",
        )
        try:
            diagnostics = read(state, label, now.messages, text)
            older = read(state, label, answer.older, text)
        except ValidationError as error:
            self._miss(path, Verdict.SERVER_FAILED, f"the answer of {label} is unreadable: {error}")
            return False
        return owed.is_news(
            state, self.agent, label, path, diagnostics, None if baseline.partial else older
        )

    async def _keep_up_with_disk(self) -> None:
        """Ends this run if the server may have read a text that nobody has been told of."""
        await self.keep_up(self.server.spec.concerns)

    def _fail(self, path: str, error: ServerError) -> None:
        if isinstance(error, ServerCrash):
            raise error
        verdict = Verdict.TIMED_OUT if isinstance(error, ServerTimeout) else Verdict.NOT_REACHED
        self._miss(path, verdict, str(error), error.verdict)

    def _miss(
        self, path: str, verdict: Verdict, reason: str, cause: Verdict = Verdict.SERVER_FAILED
    ) -> None:
        """`verdict` is for the sweep; `cause` for the check of an edited file."""
        if path in self._exists:
            self.session.fail(Unchecked(path, cause, reason, self.instance.label))
        for spelling in (self.server.documents.uri(path), f"{self.session.disk.root}/{path}", path):
            reason = reason.replace(spelling, "…")  # So that one cause is told once.
        self.tally.missed[path] = verdict, reason
        self.todo.pop(path, None)
