"""What a server would say of files, had some texts not been changed.

That is its answer from before, if it is at hand; else its answer while it is shown the old texts;
else, where it cannot be, its mirror's.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...replay.model.events import Baseline, Json, Sent
from ..lsp.client import ServerCrash, ServerError
from ..lsp.diagnostics import CheckResult
from ..lsp.server import Server
from ..servers.instance import Instance
from .session import KeepUp, LiveSession


class OldResult(NamedTuple):
    """A baseline, and the result behind it if a tape needs that one's traffic."""

    baseline: Baseline
    asked: CheckResult | None = None

    @property
    def messages(self) -> list[Json]:
        return self.baseline.messages(self.asked.messages if self.asked else [])


class Look(NamedTuple):
    """Some files' results, and the messages that showed the old texts and took them back."""

    results: dict[str, OldResult]
    shown: Sequence[Sent] = ()
    restored: Sequence[Sent] = ()


UNKNOWN = OldResult(Baseline([], partial=True))


class OldTexts:
    """Good until the next change. Texts that are `private` must get on no tape.

    Unless they are `whole`, something else has changed too, so no earlier answer stands for them.
    """

    def __init__(
        self,
        session: LiveSession,
        instance: Instance,
        server: Server,
        keep_up: KeepUp,
        texts: Mapping[str, str | None],
        private: Collection[str],
        whole: bool,
    ) -> None:
        self._session, self._instance, self._server = session, instance, server
        self._keep_up, self._is_whole = keep_up, whole
        peek = session.disk.peek
        self.texts = {path: old for path, old in texts.items() if old != peek(path)}
        self._is_private = not self.texts.keys().isdisjoint(private)
        self._version = instance.baselines.version_after(
            (path, old, peek(path)) for path, old in self.texts.items()
        )
        self.has_used_mirror = False

    def text(self, path: str) -> str | None:
        return self.texts[path] if path in self.texts else self._session.disk.text(path)

    def known(self, path: str) -> OldResult | None:
        earlier = self._instance.baselines.get(self._version, path) if self._is_whole else None
        return None if earlier is None else OldResult(Baseline([], earlier=earlier))

    async def ask(self, files: Mapping[str, CheckResult]) -> AsyncIterator[Look]:
        """Yields a result for each file, the quickest first. Each is given with its present one."""
        known = {path: result for path in files if (result := self.known(path))}
        if known:
            yield Look(known)
        todo, pushes = [path for path in files if path not in known], {}
        for path in todo if todo and await self._can_be_shown() else ():
            with suppress(KeyError):
                pushes[path] = self._server.checker.earlier_push(path, self._version)
        if pushes:
            yield await self._keep(await self._show(pushes), files)
        for path in todo:
            if path not in pushes:
                result = await self._ask_mirror(path, hurried=files[path].deferred)
                yield await self._keep(Look({path: result}), files)

    async def ask_about_deleted(self, path: str, now: CheckResult) -> OldResult:
        """Its traffic cannot go on a tape that has the file as gone, so the mirror is asked."""
        result = self.known(path) or await self._ask_mirror(path, hurried=now.deferred)
        await self._keep(Look({path: result}), {path: now})
        return result

    async def _keep(self, look: Look, files: Mapping[str, CheckResult]) -> Look:
        await self._keep_up(self._server.spec.concerns)  # The server may have read a newer text.
        for path, result in look.results.items() if self._is_whole else ():
            if (messages := result.messages) and not (result.asked or files[path]).deferred:
                self._instance.baselines.put(self._version, path, messages)
        return look

    async def _can_be_shown(self) -> bool:
        """Whether open documents can stand for the old texts. A new file is shown as empty."""
        spec, disk, olds = self._server.spec, self._session.disk, self.texts
        if spec.linter or self._is_private:
            return not self._is_private
        is_gone = any(disk.peek(path) is None for path in olds)
        if not all(map(spec.covers, olds)) or (is_gone and not self._server.launch.finds_unsaved):
            return False
        new = [path for path, old in olds.items() if old is None]
        importers = (await disk.index.load(spec.sources)).importers(new)
        # Even when it is empty, a new file may shadow the module that an older import found.
        may_shadow = any(steps == 1 and path not in olds for path, steps in importers.items())
        return spec.imports.folder_is_package or not may_shadow

    async def _show(self, pushes: Mapping[str, Json | None]) -> Look:
        """Asks about files while the old texts are open. Each has its push from an old build."""
        server, disk = self._server, self._session.disk
        turns = asyncio.Semaphore(server.checker.width)

        async def ask(path: str) -> OldResult:
            try:
                async with turns:
                    result = await server.checker.survey_again(path, disk.text(path) or "")
            except ServerCrash:
                raise
            except ServerError:
                return UNKNOWN
            # On the tape a push would pass for the file's latest, and no reply has what was added.
            if result.push or result.added:
                return OldResult(Baseline([], earlier=result.messages))
            return OldResult(Baseline(result.requests, pushes[path]), result)

        shown = [
            sent
            for path, old in self.texts.items()
            for name in (path, *disk.aliases(path))
            for sent in server.documents.pretend(name, disk.text(path) or "", old or "")
        ]
        results = dict(zip(pushes, await asyncio.gather(*map(ask, pushes)), strict=True))
        return Look(results, shown, server.documents.stop_pretending())

    async def _ask_mirror(self, path: str, hurried: bool) -> OldResult:
        mirror = await self._session.pool.mirror(self._instance, self._server)
        self.has_used_mirror = True
        try:
            earlier = await mirror.ask(self._version, self.texts, path, hurried)
        except ServerError:
            return UNKNOWN
        return OldResult(Baseline([], earlier=earlier))
