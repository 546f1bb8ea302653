"""A session's checks that someone is, or was, waiting for."""

import asyncio
import math
import time
from collections.abc import Collection, Iterable

from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Unchecked
from ..lsp.client import ServerCrash, ServerError
from ..lsp.diagnostics import CheckResult
from ..lsp.server import Server
from ..servers.instance import Instance
from .session import LiveSession

OVERDUE_SECONDS = 8

CheckTask = asyncio.Task[CheckResult | None]
Subject = tuple[str, Instance]


async def wait_for(tasks: Collection[asyncio.Future[CheckResult | None]], deadline: float) -> None:
    """The tasks go on past the deadline."""
    if unfinished := [task for task in tasks if not task.done()]:
        await asyncio.wait(unfinished, timeout=max(0, deadline - time.monotonic()))


def without(servers: Collection[str], checks: dict[Subject, CheckTask]) -> dict[Subject, CheckTask]:
    return {each: check for each, check in checks.items() if each[1].spec.name not in servers}


class Checks:
    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._latest: dict[Subject, CheckTask] = {}
        self._started_at: dict[CheckTask, float] = {}
        # By the name of the server, how long its last check took once it had started.
        self.seconds_taken: dict[str, float] = {}
        session.check_again = self.start_all

    def start(self, path: str, instance: Instance, hurried: bool = False) -> CheckTask:
        """Starts a check. An earlier one may hang, so it is ended when this one has a result."""
        if not instance.warm and instance.state != "error":
            reason = f"{instance.label} was still starting"
            self._session.fail(Unchecked(path, Verdict.SERVER_COLD, reason, instance.label))
        check = asyncio.create_task(self._check(path, instance, hurried))
        if earlier := self._latest.get((path, instance)):
            check.add_done_callback(
                lambda _: self._lacks_result(path, instance) or earlier.cancel()
            )
        self._latest[path, instance] = check
        self._started_at[check] = time.monotonic()
        check.add_done_callback(lambda _: self._forget(path, instance, check))
        return check

    def join(self, path: str, instance: Instance) -> CheckTask:
        return self._latest.get((path, instance)) or self.start(path, instance)

    def start_all(self, paths: Iterable[str], hurried: bool = False) -> dict[Subject, CheckTask]:
        return {
            (path, instance): self.start(path, instance, hurried)
            for path in paths
            for instance in self._session.instances(path)
        }

    def ensure(self, paths: Iterable[str]) -> dict[Subject, CheckTask]:
        """The checks that these files still need, joined or started."""
        return {
            (path, instance): self.join(path, instance)
            for path in paths
            if (awaited := self._session.state.awaited(path))
            for instance in self._session.instances(path)
            if instance.label in awaited
        }

    def promising(self, checks: dict[Subject, CheckTask]) -> dict[Subject, CheckTask]:
        """The checks worth a turn's wait: not those of a server that has long been silent."""
        cutoff = time.monotonic() - OVERDUE_SECONDS
        return {
            subject: check
            for subject, check in checks.items()
            if self._started_at.get(check, math.inf) > cutoff or not subject[1].warm
        }

    async def settle(self, checks: dict[Subject, CheckTask], deadline: float) -> bool:
        """Whether all ended in time. A result that another call's change overtook is no end."""
        while True:
            await wait_for(checks.values(), deadline)
            if not all(check.done() for check in checks.values()):
                return False
            overtaken = {
                subject: self.join(*subject)
                for subject, check in checks.items()
                if not check.cancelled() and check.result() and self._lacks_result(*subject)
            }
            if not overtaken or time.monotonic() > deadline:
                return not overtaken
            checks = checks | overtaken

    def note_timeouts(self, paths: Collection[str], seconds: float) -> None:
        for (path, instance), check in self._latest.items():
            if path in paths and instance.warm and not check.done():
                reason = f"{instance.label} did not answer within {seconds:g} s"
                self._session.fail(Unchecked(path, Verdict.TIMED_OUT, reason, instance.label))

    def cancel(self) -> None:
        for check in self._started_at:
            check.cancel()

    async def _check(self, path: str, instance: Instance, hurried: bool) -> CheckResult | None:
        session = self._session
        try:
            server = await instance.ready(session)
            session.pool.note_use(instance.spec)
            result = None
            while instance in session.instances(path):
                result = await self._ask(server, path, hurried)
                superseded = self._latest.get((path, instance)) is not asyncio.current_task()
                if result.partial and not superseded:
                    self.start(path, instance)
                    break
                if superseded or not self._lacks_result(path, instance):
                    break
            return result
        except ServerError as error:
            if self._latest.get((path, instance)) is asyncio.current_task():
                crashed = isinstance(error, ServerCrash)
                session.fail(Unchecked(path, error.verdict, str(error), instance.label, crashed))
            return None

    def _lacks_result(self, path: str, instance: Instance) -> bool:
        """Whether the file still needs this server's result, and asking again could help."""
        session = self._session
        failed = session.state.document(path).failures.get(instance.label)
        return (
            instance.label in session.state.awaited(path)
            and instance in session.instances(path)
            and not (failed and failed.verdict in (Verdict.SERVER_FAILED, Verdict.EXCLUDED))
        )

    async def _ask(self, server: Server, path: str, hurried: bool) -> CheckResult:
        session, label = self._session, server.client.label
        began, was_warm = time.monotonic(), server.has_answered
        with server.urgently(), server.documents.in_use(path):
            server.documents.hold(path, session.text(path), session.tape)
            result = await server.checker.check(path, session.tape, hurried)
        self.seconds_taken[server.spec.name] = time.monotonic() - began if was_warm else 0
        if result.responses or label in session.state.awaited(path):  # Else `on_push` did it.
            session.tape.record(result.event(server, path))
        return result

    def _forget(self, path: str, instance: Instance, check: CheckTask) -> None:
        del self._started_at[check]
        if self._latest.get((path, instance)) is check:
            del self._latest[path, instance]
