"""Stands in front of kotlin-language-server, and answers pulls with what the compiler says.

That server analyses as Kotlin 1 did, and takes all modules for one. The arguments are a file with
the `Build`, the two folders of a `Spelling`, and the server's command.
"""

import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Thread

import msgspec

from ....replay.model.events import Json
from ....replay.protocol.framing import frame
from ....replay.protocol.sync import CHANGE, CLOSE, OPEN, PULL, PUSH, WATCHED
from ...lsp.answering import PULLS, location_of, messages_from, respond, send
from .compiler import Build, Compiler
from .recompiling import OWN_REQUEST, Recompiling
from .spelling import Spelling


class Front:
    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._texts: dict[str, str] = {}
        # The compiler works apart, so that navigation goes on meanwhile.
        self._thread = ThreadPoolExecutor(1)
        self._pulls: dict[object, Future[None]] = {}

    def takes(self, message: Json) -> bool:
        """Whether the message is for the compiler alone."""
        method, params = message.get("method"), message.get("params") or {}
        if method == PULL:
            self._pulls = {key: each for key, each in self._pulls.items() if not each.done()}
            report = partial(self._report, location_of(params), self._texts)
            self._pulls[message["id"]] = self._thread.submit(respond, message, report)
            return True
        if method == "$/cancelRequest" and (pull := self._pulls.pop(params["id"], None)):
            if pull.cancel():
                send({"id": params["id"], "error": {"code": -32800, "message": "cancelled"}})
            return True
        if method in (OPEN, CHANGE, CLOSE, WATCHED):
            self._texts = dict(self._texts)
        if method in (OPEN, CHANGE):
            given = params["contentChanges"][-1] if method == CHANGE else params["textDocument"]
            self._texts[location_of(params)] = given["text"]
        elif method == CLOSE:
            self._texts.pop(location_of(params), None)
        return False

    def _report(self, file: str, texts: dict[str, str]) -> Json:
        return {"kind": "full", "items": self._compiler.diagnostics(file, texts)}


def pass_on_replies(server: subprocess.Popen[bytes], spelling: Spelling) -> None:
    """Ends this program too, once the server has ended."""
    assert server.stdout
    for message in messages_from(server.stdout.fileno()):
        match message:
            case {"result": {"capabilities": dict(offers)}}:
                offers["diagnosticProvider"] = PULLS
        if message.get("method") != PUSH and message.get("id") != OWN_REQUEST:
            send(spelling.for_client(message))
    os._exit(server.wait())


def main(build: str, root: str, shown: str, *command: str) -> None:
    front = Front(Compiler(msgspec.json.decode(Path(build).read_bytes(), type=Build)))
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdin
    spelling, recompiling = Spelling(root, shown), Recompiling()
    Thread(target=pass_on_replies, args=[server, spelling]).start()
    for message in messages_from(0):
        for each in () if front.takes(message) else recompiling.for_server(message):
            server.stdin.write(frame(spelling.for_server(each)))
            server.stdin.flush()
    server.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
