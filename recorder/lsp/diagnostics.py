"""The fastest route, for each kind of server, to a result that provably belongs to the text.

Chosen by what a server says that it offers: tsserver's own requests, else a pull, else a push.
"""

import asyncio
import posixpath
import time
from typing import NamedTuple

from msgspec import ValidationError

from lsptape.recorder.languages.rust import Builds
from lsptape.recorder.lsp.capabilities import TSSERVER_COMMAND
from lsptape.recorder.lsp.client import Response, ServerError, ServerTimeout
from lsptape.recorder.lsp.server import Server
from lsptape.recorder.store.live_tape import LiveTape
from lsptape.replay.model.diagnostic import ERROR, WARNING
from lsptape.replay.model.events import Checked, Json, Proof, RequestId
from lsptape.replay.protocol.diagnostics import carried_by
from lsptape.replay.render.text import one_line

# A check goes on after its call has stopped waiting, so that a slow result still arrives.
CHECK_SECONDS = 120
# How long errors that are known already wait for a build to add its own.
BUILD_PATIENCE_SECONDS = 1

TSSERVER_PASSES = (
    "syntacticDiagnosticsSync",
    "semanticDiagnosticsSync",
    "suggestionDiagnosticsSync",
)


class CheckResult(NamedTuple):
    proof: Proof
    responses: list[Response]
    version: int | None = None
    push: Json | None = None
    # The findings are true, but a slow build may add to them.
    partial: bool = False

    @property
    def requests(self) -> list[RequestId]:
        return [response.id for response in self.responses]

    @property
    def diagnostics(self) -> list[Json]:
        messages = [response.message for response in self.responses]
        try:
            return [d for each in [*messages, self.push] if each for d in carried_by(each)]
        except ValidationError:
            return []  # The fold reports it, as unknown.

    def event(self, server: Server, path: str, blame: str | None = None) -> Checked:
        return Checked(server.client.label, path, self.proof, self.requests, self.version, blame)

    def shows(self, severity: int = WARNING) -> bool:
        """Whether any diagnostic is at least this severe."""
        given = (d.get("severity") if isinstance(d, dict) else None for d in self.diagnostics)
        return any(not isinstance(each, int) or each <= severity for each in given)


async def check_file(
    server: Server, path: str, tape: LiveTape, hurried: bool = False
) -> CheckResult:
    """The file is open already, unless its server checks unopened files."""
    capabilities, documents = server.capabilities, server.documents
    try:
        async with asyncio.timeout(CHECK_SECONDS):
            await _until_pushed_or_askable(server, path, hurried)
            if not capabilities.can_be_asked:
                result = _pushed(server, path)
            elif documents.builds:
                result = await _after_build(server, documents.builds, path, tape, hurried)
            else:
                result = await ask(server, path, tape)
    except TimeoutError:
        raise ServerTimeout(f"{server.client.label} said nothing in {CHECK_SECONDS} s") from None
    except ServerError:
        server.note_answer()  # A refusal, too, shows that it has started.
        raise
    server.note_answer()
    return result


async def ask(server: Server, path: str, tape: LiveTape) -> CheckResult:
    if server.capabilities.speaks_tsserver:
        return await _ask_tsserver(server, path, tape)
    params = {"textDocument": {"uri": server.documents.uri(path)}}
    pulled = await server.client.request("textDocument/diagnostic", params, tape, CHECK_SECONDS)
    return CheckResult("pull", [pulled])


async def _ask_tsserver(server: Server, path: str, tape: LiveTape) -> CheckResult:
    file = {"file": posixpath.join(server.client.workspace, path)}
    requests = (
        server.client.request(
            "workspace/executeCommand",
            {"command": TSSERVER_COMMAND, "arguments": [name, file]},
            tape,
            CHECK_SECONDS,
            path,
        )
        for name in TSSERVER_PASSES
    )
    return CheckResult("tsserver", await asyncio.gather(*requests))


async def _until_pushed_or_askable(server: Server, path: str, hurried: bool) -> None:
    """Some servers offer pulls only a moment after they start."""
    documents = server.documents

    def seconds_left() -> float | None:
        if server.capabilities.can_be_asked or path not in documents.open:
            return 0
        answered = documents.open[path].answered
        return documents.empty_pushes.seconds_left(path, wary=not hurried) if answered else None

    while True:
        await server.until(lambda: seconds_left() is not None)
        if not (seconds := seconds_left()):
            return
        await server.until(lambda: not seconds_left(), seconds)


def _pushed(server: Server, path: str) -> CheckResult:
    documents = server.documents
    if path not in documents.open:
        raise ServerError(f"{path} was closed before {server.client.label} answered")
    version, push = documents.open[path].version, documents.pushes[path].message
    return CheckResult(documents.push_proof, [], version, push)


async def _after_build(
    server: Server, builds: Builds, path: str, tape: LiveTape, hurried: bool
) -> CheckResult:
    """The server's own analysis by pull, plus what the build after the last change pushed."""
    documents = server.documents
    await server.until(lambda: server.capabilities.quiescent)
    impatient_at = time.monotonic() + BUILD_PATIENCE_SECONDS

    def settled() -> bool:
        return server.capabilities.quiescent and builds.settled

    while not settled():
        await server.until(settled, seconds=0.05)
        if hurried and time.monotonic() > impatient_at:
            hurried, early = False, await ask(server, path, tape)
            if early.shows(ERROR):
                return CheckResult("saved", early.responses, partial=True)
    pulled = await ask(server, path, tape)  # Its reply follows the build's last push.
    if builds.failure and not pulled.shows(ERROR):
        raise ServerError(
            f"{server.client.label} cannot build the project (if a dependency is missing, run "
            f"`cargo fetch`): {one_line(builds.failure, 250)}"
        )
    if any(each.get("code") == "unlinked-file" for each in pulled.diagnostics):
        raise ServerError(f"{path} is in no crate, so nothing checks it: declare it with `mod`")
    if builds.failure or path not in documents.pushes or path not in documents.open:
        return CheckResult("saved", pulled.responses)
    version = documents.open[path].version
    return CheckResult("saved", pulled.responses, version, documents.pushes[path].message)
