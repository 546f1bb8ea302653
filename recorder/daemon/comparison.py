"""Asking one server about files that an agent's edits may have broken.

A file that shows problems needs a baseline: its result without those edits. The traffic goes on
the server's own tape, and is copied to the session's only where it holds news.
"""

import asyncio
import math
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from msgspec import ValidationError
from msgspec.structs import replace

from ...replay.fold import moves, owed
from ...replay.fold.matching import Version, also_in
from ...replay.fold.results import read
from ...replay.model.diagnostic import WARNING, Verdict
from ...replay.model.events import Baseline, Json, Unchecked
from ..lsp.client import Excluded, ServerCrash, ServerError, ServerTimeout
from ..lsp.diagnostics import CheckResult
from ..lsp.server import Server
from ..servers.instance import Instance
from ..workspace import packages
from .old_texts import Look, OldResult, OldTexts
from .session import KeepUp, LiveSession

# The files that share one look at the old texts are gathered for so long at first, by whether the
# stage is hurried. Each look makes the server start its work anew, so the next gets twice the time.
BATCH_SECONDS, BATCH_FILES = {True: 1.0, False: 2.5}, 256
_NOTHING = OldResult(Baseline([]))


@dataclass
class Tally:
    """What became of a sweep's files. `same` gives the latest change when each was answered.

    Those that are `deferred` get another look in the last stage.
    """

    checked: set[str] = field(default_factory=set)
    unaffected: set[str] = field(default_factory=set)
    missed: dict[str, tuple[Verdict, str]] = field(default_factory=dict)
    same: dict[str, int] = field(default_factory=dict)
    deferred: dict[str, None] = field(default_factory=dict)


class _Answer(NamedTuple):
    """A file's result `now`, and without the agent's edits."""

    path: str
    now: CheckResult
    old: OldResult

    def amended(self, **baseline: object) -> "_Answer":
        return self._replace(old=self.old._replace(baseline=replace(self.old.baseline, **baseline)))


@dataclass
class Comparison:
    """`todo` loses each file as it is settled, so work that is interrupted can go on.

    `irreversible` are the changes whose old texts are unknown, and `exposed` the files that those
    can affect: None for all. The first change was made at the time `began`.
    """

    session: LiveSession
    agent: str
    instance: Instance
    server: Server
    todo: dict[str, None]
    tally: Tally
    keep_up: KeepUp
    hurried: bool
    irreversible: list[str]
    exposed: Collection[str] | None
    began: float

    async def run(self) -> None:
        """Settles `todo`, or gives way to pressing work after a batch, unless it has the mirror:
        another agent's batch in between would have that change its texts, and check them all anew.
        """
        session, spec = self.session, self.server.spec
        self._sweep = session.state.agent(self.agent).sweeps[spec.name]
        changes = self._sweep.changes
        self._exists = {path: session.disk.peek(path) is not None for path in changes}
        own = session.old_texts(self.agent, spec.name)
        since = {} if spec.independent else session.history.since(self.began)
        others = {p: text for p, text in since.items() if spec.concerns(p) and p not in changes}
        # Without the agent's edits; without what others have changed since; and without either.
        self._without, self._alone, self._before = map(self._with, (own, others, own | others))
        await self._batch(seconds := BATCH_SECONDS[self.hurried])
        while self.todo and (self._without.has_used_mirror or not self.server.has_pressing_job):
            await self._batch(seconds := 2 * seconds)

    def _with(self, texts: dict[str, str | None]) -> OldTexts:
        private = [path for path, change in self._sweep.changes.items() if not change.old]
        asking = self.session, self.instance, self.server, self.keep_up
        return OldTexts(*asking, texts, private, whole=not self.irreversible)

    async def _batch(self, seconds: float) -> None:
        deadline, troubled = math.inf, dict[str, CheckResult]()
        state, label = self.session.state, self.instance.label
        for path in self.todo.keys() & self._exists.keys():  # Its own check may have settled it.
            if label not in state.awaited(path) and not owed.is_suspect(state, self.agent, [path]):
                latest = state.document(path).results.get(label)
                if not (deferred := bool(latest and latest.deferred)) or self.hurried:
                    self._count(path, deferred)
        paths = iter(list(self.todo))
        while len(troubled) < BATCH_FILES and time.monotonic() < deadline:
            if not (chunk := list(islice(paths, self.server.checker.width))):
                break
            affected = [path for path in chunk if await self._can_affect(path)]
            for path in self.instance.baselines.clean.intersection(affected):
                if not self.session.tracks(path):  # Another sweep has asked already.
                    affected.remove(path)
                    self._count(path)
            results = await asyncio.gather(*map(self._peek, affected))
            await self.keep_up(self.server.spec.concerns)  # The server may have read a newer text.
            for path, result in zip(affected, results, strict=True):
                if result and not self._settle_at_once(path, result):
                    troubled[path] = result
                    deadline = min(deadline, time.monotonic() + seconds)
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
        checker, text = self.server.checker, self.session.disk.text(path) or ""
        try:
            result = await checker.survey(path, text, self.session.tracks(path), self.hurried)
            if cause := checker.misjudgement(path, result.diagnostics):
                raise Excluded(cause)
            return result
        except ServerError as error:
            self._fail(path, error)
            return None

    def _settle_at_once(self, path: str, now: CheckResult) -> bool:
        """Settles a file that needs no look at old texts. Returns whether it did."""
        baselines, shows = self.instance.baselines, now.shows()
        if shows and not now.deferred:
            baselines.put(baselines.version, path, now.messages)
        answer = _Answer(path, now, _NOTHING)
        if shows and self._moved_from(path):
            return False
        if shows and self._without.text(path) is not None and self._is_news(answer):
            if self._without.texts:
                old = self._without.known(path)
            else:
                root = self.session.disk.root
                older = packages.less_lost_imports(root, now.diagnostics, self.irreversible)
                old = OldResult(Baseline([], earlier=older or now.messages))
            if not old or not self._is_ready(answer := self._answer(path, now, old)):
                return False
        self._settle([answer])
        if not shows and not now.deferred and path not in self.tally.missed:
            baselines.note_clean(path)
        return True

    async def _compare(self, troubled: dict[str, CheckResult]) -> None:
        for path in list(troubled):
            if origin := self._moved_from(path):
                await self._compare_moved(path, troubled.pop(path), origin)
        held: list[tuple[list[_Answer], Look]] = []
        async for look in self._without.ask(troubled):
            answers = [
                self._answer(path, troubled[path], old) for path, old in look.results.items()
            ]
            if all(map(self._is_ready, answers)):
                self._settle(answers, look)
            else:
                held.append((answers, look))
        doubtful = [each for answers, _ in held for each in answers if not self._is_ready(each)]
        first = await self._caused_first(doubtful)
        for answers, look in held:
            final = [
                each.amended(provisional=False, own=first.get(each.path, [])) for each in answers
            ]
            self._settle(final, look)

    def _moved_from(self, path: str) -> str | None:
        origin = moves.origin(self._sweep, path)
        return origin if origin in self._without.texts else None

    async def _compare_moved(self, path: str, now: CheckResult, origin: str) -> None:
        if self.server.spec.independent:  # Its place makes no difference, so no mirror is needed.
            look = await anext(self._with({path: self._without.text(origin)}).ask({path: now}))
        else:
            look = Look({path: await self._without.ask_about_deleted(origin, now)})
        self._settle([self._answer(path, now, look.results[path]).amended(moved_from=origin)], look)

    def _answer(self, path: str, now: CheckResult, old: OldResult) -> _Answer:
        answer = _Answer(path, now, old)
        if old.baseline.partial or self.exposed is None or path in self.exposed:
            return answer.amended(partial=True)
        is_doubtful = bool(self._alone.texts and self._in_doubt(answer, self._before.known(path)))
        return answer.amended(provisional=is_doubtful)

    def _is_ready(self, answer: _Answer) -> bool:
        """Whether it can go on the tape. A hurried stage leaves its doubts to the last."""
        return self.hurried or not answer.old.baseline.provisional

    def _in_doubt(self, answer: _Answer, before: OldResult | None) -> set[int]:
        """The diagnostics that are there without the agent's edits, but may have come with them.

        Others' later changes would then cause the same.
        """
        if self._before.text(answer.path) is None:
            return set()
        older = self._also_in(answer, answer.old, self._without)
        return older - self._also_in(answer, before, self._before) if before else older

    async def _caused_first(self, answers: list[_Answer]) -> dict[str, list[int]]:
        """For each file, the diagnostics in doubt that the agent's edits cause by themselves."""
        before = await _results(self._before, answers)
        doubts = {a.path: self._in_doubt(a, before[a.path]) for a in answers if a.path in before}
        answers = [each for each in answers if doubts.get(each.path)]
        alone = await _results(self._alone, answers)
        return {
            each.path: sorted(doubts[each.path] & self._also_in(each, result, self._alone))
            for each in answers
            if (result := alone.get(each.path))
        }

    def _also_in(self, answer: _Answer, old: OldResult, texts: OldTexts) -> set[int]:
        """The numbers of the file's errors and warnings that it has with these texts too."""
        path = answer.path
        try:
            now = self._read(answer.now.messages, self.session.disk.text(path))
            shared = also_in(now, self._read(old.messages, texts.text(path)), reworded=True)
        except ValidationError:
            return set()  # If it is the answer that counts, `_is_news` reports it.
        return {
            n for n, each in enumerate(now.diagnostics) if shared[n] and each.severity <= WARNING
        }

    def _read(self, messages: list[Json], text: str | None) -> Version:
        text = text or ""
        return Version(text, read(self.session.state, self.instance.label, messages, text))

    def _settle(self, answers: list[_Answer], look: Look | None = None) -> None:
        """Counts the files, and records those with news, with their traffic in its true order."""
        session, news = self.session, list(filter(self._is_news, answers))
        for answer in news:
            session.track(answer.path, asked=False)
        now = [event for answer in news for event in answer.now.traffic]
        old = [event for answer in news if answer.old.asked for event in answer.old.asked.traffic]
        for event in (*now, *look.shown, *old, *look.restored) if news and look else now:
            session.tape.record(event)
        for path, result, (baseline, _) in news:
            checked = result.event(self.server, path)
            session.tape.record(replace(checked, blame=self.agent, baseline=baseline))
        for path, result, (baseline, _) in [each for each in answers if each.path in self.todo]:
            self._count(path, result.deferred or baseline.provisional)
            if session.tracks(path) and session.state.awaited(path):
                self.tally.same[path] = session.state.changed_at

    def _count(self, path: str, deferred: bool = False) -> None:
        if deferred:
            self.tally.deferred[path] = None
        self.tally.checked.add(path)
        self.tally.missed.pop(path, None)
        del self.todo[path]

    def _is_news(self, answer: _Answer) -> bool:
        path, now, old = answer
        label, text = self.instance.label, self.session.disk.text(path)
        try:
            diagnostics = self._read(now.messages, text).diagnostics
            older = self._read(old.messages, text).diagnostics
        except ValidationError as error:
            self._miss(path, Verdict.SERVER_FAILED, f"the answer of {label} is unreadable: {error}")
            return False
        state = self.session.state
        return owed.is_news(state, self.agent, label, path, diagnostics, older, old.baseline)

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
        self.tally.checked.discard(path)
        self.todo.pop(path, None)


async def _results(texts: OldTexts, answers: Iterable[_Answer]) -> dict[str, OldResult]:
    """The files' results with these texts, where the server or its mirror gives one."""
    looks = [look async for look in texts.ask({each.path: each.now for each in answers})]
    return {p: old for look in looks for p, old in look.results.items() if not old.baseline.partial}
