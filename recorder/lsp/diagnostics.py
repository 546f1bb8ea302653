"""The fastest route to a result that provably belongs to a file's text: a pull, else a push."""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from msgspec import ValidationError
from msgspec.structs import replace

from ...replay.model.diagnostic import WARNING
from ...replay.model.events import DATED_PUSHES, Checked, Json, Proof, Received, RequestId, Sent
from ...replay.model.file_names import extension
from ...replay.protocol.diagnostics import carried_by
from ...replay.protocol.sync import PULL
from ..workspace.disk import Change
from .client import EventSink, Excluded, Response, ServerError, ServerTimeout
from .extra_pushes import PUSH_SECONDS

if TYPE_CHECKING:
    from .server import Server

# A check goes on after its call has stopped waiting, so that a slow result still arrives.
CHECK_SECONDS = 120
# Requests in flight, at a server that need not open a file. An urgent one may queue behind them.
WIDTH = 4


class CheckResult(NamedTuple):
    proof: Proof
    responses: list[Response]
    version: int | None = None
    push: Received | None = None
    # The findings are true, but a slow build may add to them.
    partial: bool = False
    # What a run of the compiler found besides, in the form of answers.
    added: tuple[Json, ...] = ()
    # It lacks a second look, which a sweep's last stage takes.
    deferred: bool = False

    @property
    def requests(self) -> list[RequestId]:
        return [response.id for response in self.responses]

    @property
    def traffic(self) -> list[Sent | Received]:
        """The events that a tape needs before it can take this result."""
        sent = (each.sent for each in self.responses)
        received = (each.received for each in self.responses)
        return [*sent, *received, *filter(None, [self.push])]

    @property
    def messages(self) -> list[Json]:
        """Those that carry diagnostics."""
        replies = [] if self.proof in DATED_PUSHES else [each.received for each in self.responses]
        return [*(event.message for event in (*replies, self.push) if event), *self.added]

    @property
    def diagnostics(self) -> list[Json]:
        try:
            return [diagnostic for each in self.messages for diagnostic in carried_by(each)]
        except ValidationError:
            return []  # The fold reports it, as unknown.

    def event(self, server: "Server", path: str) -> Checked:
        checked = Checked(server.client.label, path, self.proof, self.requests, self.version)
        return replace(checked, added=[*self.added], deferred=self.deferred)

    def corrected(self, diagnostics: list[Json]) -> "CheckResult":
        """The result with these findings in place of the server's, whose replies only date it."""
        proof = self.proof if self.proof in DATED_PUSHES else "barrier"
        added = ({"result": {"items": diagnostics}},)
        return self._replace(proof=proof, version=None, push=None, added=added)

    def shows(self, severity: int = WARNING) -> bool:
        """Whether any diagnostic is at least this severe."""
        given = (d.get("severity") if isinstance(d, dict) else None for d in self.diagnostics)
        return any(not isinstance(each, int) or each <= severity for each in given)


class Checker:
    """Gets the diagnostics of one run of a server. A language with another route overrides it."""

    # Whether one search for references, callers or symbols covers all its projects.
    searches_all = True
    # Whether its positions take U+2028 and U+2029 for line breaks.
    counts_separators = False

    def __init__(self, server: "Server") -> None:
        self.server = server

    @property
    def checks_unopened(self) -> bool:
        return self.server.launch.checks_unopened

    @property
    def width(self) -> int:
        """How many files a sweep asks about at once."""
        return WIDTH if self.checks_unopened else 1

    async def check(self, path: str, tape: EventSink, hurried: bool = False) -> CheckResult:
        """The whole result for a file, which is open unless its server checks unopened files."""
        server = self.server
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                if document := server.documents.open.get(path):
                    await self.admit(path, document.text)
                await self._until_pushed_or_askable(path, hurried)
                can_ask = server.pull_providers(path)
                result = await self.result(path, tape, hurried) if can_ask else self._pushed(path)
                result = await self.second_look(result, path, tape, hurried)
        except TimeoutError:
            raise ServerTimeout(
                f"{server.client.label} said nothing in {CHECK_SECONDS} s"
            ) from None
        except ServerError:
            server.note_answer()  # A refusal, too, shows that it has started.
            raise
        server.note_answer()
        if cause := self.misjudgement(path, result.diagnostics):
            raise Excluded(cause)
        return result

    async def admit(self, path: str, text: str) -> None:
        """Raises `Excluded` unless the server judges the file as the project's own checker does."""
        if cause := self.server.exclusion(path, text):
            raise Excluded(cause)

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        """Why a file is excluded after all, where only its findings can show that."""
        return None

    async def result(self, path: str, tape: EventSink, hurried: bool) -> CheckResult:
        """The file's pulled result, with its push if the server's pushes add to its pulls."""
        server, extra = self.server, self.server.extra_pushes
        if server.launch.pull_only or not (document := server.documents.open.get(path)):
            return await self.ask(path, tape)
        version, pulled = document.version, await self.ask(path, tape)
        server.note_answer()
        extra.on_pull(path, version, pulled.diagnostics)
        if extra.expected and not hurried:
            seconds = document.sent_at + PUSH_SECONDS - time.monotonic()
            await server.until(lambda: document.answered, seconds)
            extra.expected = document.answered
        if extra.needed and document.answered and path in server.documents.pushes:
            return pulled._replace(version=version, push=server.documents.pushes[path])
        return pulled

    async def second_look(
        self, result: CheckResult, path: str, tape: EventSink, hurried: bool
    ) -> CheckResult:
        """Adds what is slow to ask and seldom finds anything. If `hurried`, it may be deferred."""
        return result

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        """What all the server's providers say of a file at once."""
        server, asked = self.server, dict[str, Response]()
        about = {"textDocument": {"uri": server.documents.uri(path)}}
        # More may be registered meanwhile.
        while todo := [each for each in server.pull_providers(path) if each not in asked]:
            params = about | ({"identifier": todo[0]} if todo[0] else {})
            asked[todo[0]] = await server.client.request(PULL, params, tape, CHECK_SECONDS)
        if not asked:
            raise ServerError(f"{server.client.label} offers no diagnostics for it")
        return CheckResult("pull", [*asked.values()])

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        """Whether the `changed` files, each with whether it still exists, can affect this one.

        Raises `ServerError` if the project's own checker would not judge it.
        """
        await self.admit(path, text)
        return (
            self.server.capabilities.option("diagnosticProvider", "interFileDependencies")
            is not False
        )

    async def project_of(self, path: str, text: str) -> str:
        """Names the part of the server that holds a file. Raises `ServerError` if none does."""
        await self.can_affect(path, text, {})
        return ""

    async def regroup(self, groups: list[list[str]], changed: Collection[str]) -> list[list[str]]:
        """The groups in which a sweep takes files, given those by folder. It loads nothing."""
        return groups

    def disowns(self, response: Response) -> bool:
        """Whether a reply to a question shows the checker's own work, which will soon be gone."""
        return False

    def omits(self, path: str) -> bool:
        """Whether a file is the project's, and so follows a rename, although it is not judged."""
        return False

    async def passes_over(self, path: str, text: str) -> str | None:
        """Why a search that found nothing in a file may not have looked there."""
        return self.server.exclusion(path, text)

    async def survey(self, path: str, text: str, whole: bool, hurried: bool) -> CheckResult:
        """A file's result for no session. Unless `whole`, a clean one may lack its hints."""
        first = await self.peek(path, text, whole)
        return await self.second_look(first, path, self.server.client.own, hurried)

    async def survey_again(self, path: str, text: str) -> CheckResult:
        """A file's result while the server is shown old texts."""
        first = await self.peek_again(path, text)
        return await self.second_look(first, path, self.server.client.own, hurried=True)

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        """The first look of a `survey`."""
        client = self.server.client
        if self.server.needs_push(path):
            if path not in self.server.documents.open:
                raise ServerError(f"{client.label} reports on it only while it is open")
            return await self.check(path, client.own)
        as_it_is = self.checks_unopened and extension(path)  # Only opening names its language.
        with nullcontext() if as_it_is else self.server.documents.borrowed(path, text):
            return await self.ask(path, client.own)

    async def peek_again(self, path: str, text: str) -> CheckResult:
        """The first look of a `survey_again`."""
        if self.server.needs_push(path):
            raise ServerError(f"{self.server.client.label} pushes only what is on disk")
        return await self.peek(path, text, whole=False)

    def earlier_push(self, path: str, version: int) -> Json | None:
        """What a build pushed for a file at a `version` of all texts. `KeyError`: none was made."""
        return None

    def misses(self, change: Change) -> bool:
        """Whether only a new run of the server would take in this change."""
        return False

    async def before_start(self) -> None: ...
    def on_started(self) -> None: ...
    def on_message(self, event: Received) -> None: ...
    def on_document(self, path: str, method: str) -> None: ...
    def on_changes(self, changes: list[Change], version: int) -> None: ...

    async def _until_pushed_or_askable(self, path: str, hurried: bool) -> None:
        """Waits for the file's push, or for the server to offer pulls after all."""
        server, documents = self.server, self.server.documents

        def seconds_left() -> float | None:
            if not server.needs_push(path) or path not in documents.open:
                return 0
            answered = documents.open[path].answered
            return documents.empty_pushes.seconds_left(path, wary=not hurried) if answered else None

        while True:
            await server.until(lambda: seconds_left() is not None)
            if not (seconds := seconds_left()):
                return
            await server.until(lambda: not seconds_left(), seconds)

    def _pushed(self, path: str) -> CheckResult:
        documents = self.server.documents
        if path not in documents.open:
            raise ServerError(f"{path} was closed before {self.server.client.label} answered")
        version, push = documents.open[path].version, documents.pushes[path]
        return CheckResult(documents.push_proof, [], version, push)


class DiskChecker(Checker):
    """For a server that runs a program on what is on disk: a baseline must come from a mirror."""

    def earlier_push(self, path: str, version: int) -> Json | None:
        raise KeyError(path)
