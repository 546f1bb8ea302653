"""The documents open in one server, kept equal to the disk."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

from ...replay.model.events import Json, Proof, Received, Sent
from ...replay.protocol.positions import without_bom
from ...replay.protocol.separators import end_counting_separators
from ...replay.protocol.shapes import listed
from ...replay.protocol.sync import CHANGE, CLOSE, OPEN, SAVE, WATCHED
from ...replay.protocol.uris import to_uri
from ..workspace.disk import Change
from ..workspace.tree import Kind
from .client import EventSink, rpc
from .empty_pushes import EmptyPushes
from .file_watches import FileWatches

if TYPE_CHECKING:
    from .server import Server

MAX_OPEN = 200
# How long a change waits for the push that answers the one before it. A server that has
# never pushed may be one that is silent about clean files.
HOLD_SECONDS, FIRST_HOLD_SECONDS = 8, 3


@dataclass
class OpenDocument:
    text: str
    version: int = 0
    # What the server has: `text`, unless a change is held back or it is being shown old text.
    sent: str | None = None
    sent_at: float = 0
    holders: list[EventSink] = field(default_factory=list)
    # The version that the latest push was for, and the highest that any was.
    pushed_version: int = 0
    answered_version: int = 0
    # So many changes were sent before the push for the one before had come.
    overtaken: int = 0
    # How many empty pushes for its latest change were passed over.
    empty_waves: int = 0

    @property
    def answered(self) -> bool:
        return self.sent is self.text and self.answered_version == self.version


class DocumentSync:
    def __init__(self, server: "Server") -> None:
        self.open: dict[str, OpenDocument] = {}
        self.pushes: dict[str, Received] = {}
        self.empty_pushes = EmptyPushes(possible=not server.launch.pushes_once)
        self.watches = FileWatches(server.client.workspace, server.client.root)
        # It rises with each text that the server is given, or told to let go of.
        self.revision = 1
        self._server = server
        self._client = server.client
        self._capabilities = server.capabilities
        self._versions_pushes = False
        self._last_versions: dict[str, int] = {}
        self._closed: set[str] = set()
        self._held: set[str] = set()
        self._in_use = Counter[str]()
        # Each with whether it was open before.
        self._pretended: dict[str, bool] = {}

    @property
    def push_proof(self) -> Proof:
        return "version" if self._versions_pushes else "sole_change"

    def uri(self, path: str) -> str:
        return to_uri(self._client.workspace, path)

    def hold(self, path: str, text: str, tape: EventSink) -> OpenDocument:
        """Opens the file, or records on `tape` what it inherits."""
        document = self.open.pop(path, None) or self._new(path, text)
        self.open[path] = document
        if tape not in document.holders:
            document.holders.append(tape)
            if document.sent is not None:
                message = rpc("textDocument/didOpen", self._opening(path, document))
                tape.record(Sent(self._client.label, message["method"], message, path))
            if push := self.pushes.get(path):
                tape.record(push)
        if document.sent is None:
            self._send(path, document, document.text)
            if not self._server.launch.pull_only:  # It may check a file only when that is saved.
                self._save(path, document.text)
        spare = (each for each in self.open if each != path and not self._in_use[each])
        for oldest in list(islice(spare, max(0, len(self.open) - MAX_OPEN))):
            self.close(oldest)
            self.report([Change(oldest, Kind.CHANGED, None, None)])
        return document

    @contextmanager
    def in_use(self, path: str) -> Iterator[None]:
        """Keeps the file open meanwhile, however many others are: closed, it may seem clean."""
        self._in_use[path] += 1
        try:
            yield
        finally:
            self._in_use[path] -= 1

    def release(self, tape: EventSink) -> None:
        for path, document in list(self.open.items()):
            if tape in document.holders:
                document.holders.remove(tape)
                if not document.holders:
                    self.close(path)
                    self.report([Change(path, Kind.CHANGED, None, None)])

    def apply_changes(self, changes: list[Change]) -> None:
        self.empty_pushes.note_change()
        for change in changes:
            if document := self.open.get(change.path):
                if change.text is None:
                    self.close(change.path)
                elif change.text != document.text:  # A server may not answer the same text again.
                    document.text = change.text
                    self._catch_up(change.path)
            elif self._server.launch.reads_on_open and self._is_source(change):
                self.borrow(change.path, change.text or "")
                self.close(change.path)
        spelled = (c._replace(path=path) for c in changes for path in (c.path, *c.aliases))
        self.report([c for c in spelled if c.path not in self.open and self._is_wanted(c)])

    def send_held(self) -> None:
        """Sends the texts that were held for a push, where none is awaited any more."""
        for path in list(self._held):
            self._catch_up(path)

    def borrow(self, path: str, text: str) -> OpenDocument:
        """Opens the file for no session, so that its text goes on the server's own tape."""
        if path not in self.open:
            self.open[path] = self._new(path, text)
            self._send(path, self.open[path], text)
        return self.open[path]

    def give_back(self, path: str) -> None:
        if path in self.open and not self.open[path].holders and path not in self._pretended:
            self.close(path)

    @contextmanager
    def borrowed(self, path: str, text: str) -> Iterator[None]:
        """Has the file open meanwhile, and closes it again unless it was open before."""
        was_open = path in self.open
        try:
            self.borrow(path, text)
            yield
        finally:
            if not was_open:
                self.give_back(path)

    def pretend(self, path: str, text: str, old_text: str) -> list[Sent]:
        """Shows the server a file's old text, to learn what was wrong before an edit."""
        sent, self._pretended[path] = [], path in self.open
        if path not in self.open:  # To open it with the old text would not be a change to pyright.
            self.open[path] = self._new(path, text)
            sent.append(self._send(path, self.open[path], text, ()))
        return [*sent, self._send(path, self.open[path], old_text, ())]

    def show(self, path: str, text: str) -> None:
        """Gives the server another text for an open file, on its own tape alone."""
        self._send(path, self.open[path], text, ())

    def stop_pretending(self) -> list[Sent]:
        sent = []
        while self._pretended:
            path, was_open = self._pretended.popitem()
            if document := self.open.get(path):
                sent.append(self._send(path, document, document.text, ()))
                sent += [] if was_open else [self.close(path)]
        return sent

    def close(self, path: str) -> Sent:
        params = {"textDocument": {"uri": self.uri(path)}}
        sent = self._client.notify("textDocument/didClose", params)
        self._last_versions[path] = self.open.pop(path).version
        self._closed.add(path)
        self._server.checker.on_document(path, CLOSE)
        self.revision += 1
        if not self._server.launch.pushes_unopened:
            self.pushes.pop(path, None)
        self._capabilities.wake()
        return sent

    def reopen(self, path: str) -> None:
        """Has the server close the file and open it again, and so forget what it made of it."""
        document, tapes = self.open[path], () if path in self._pretended else None
        text, document.sent = document.sent or "", None
        self._client.notify(CLOSE, {"textDocument": {"uri": self.uri(path)}}, tapes)
        self._send(path, document, text, tapes)

    def _is_source(self, change: Change) -> bool:
        """Whether it is in the server's language, and neither built nor installed."""
        is_followed = not change.ignored or change.text is not None or change.before is not None
        return is_followed and self._server.spec.language(change.path) is not None

    def _is_wanted(self, change: Change) -> bool:
        """Some servers register for nothing, or late, and still rely on hearing of their files."""
        return self._server.spec.concerns(change.path) or self.watches.wants(*change[:2])

    def _new(self, path: str, text: str) -> OpenDocument:
        return OpenDocument(text, self._last_versions.pop(path, 0))

    def _catch_up(self, path: str) -> None:
        """Sends the file's text, or holds it while a push that has no version is awaited."""
        self._held.discard(path)
        document = self.open.get(path)
        if document is None or document.sent is document.text:
            return
        pushed = self._server.needs_push(path)
        hold = HOLD_SECONDS if self.pushes else FIRST_HOLD_SECONDS
        wait = document.sent_at + hold - time.monotonic()
        if document.answered_version == document.version:
            wait = self.empty_pushes.seconds_left(path)
        if pushed and not self._versions_pushes and wait > 0:
            self._held.add(path)
            asyncio.get_running_loop().call_later(wait, self._catch_up, path)
            return
        if pushed and self._server.launch.pushes_once:
            document.overtaken += document.answered_version < document.version
        self._send(path, document, document.text)
        if self._heeds_pushes(path):
            self._save(path, document.text)
        self._capabilities.wake()

    def _heeds_pushes(self, path: str) -> bool:
        return not self._server.launch.pull_only or self._server.needs_push(path)

    def _save(self, path: str, text: str) -> None:
        """Tells a server that has asked for it that the text is on disk."""
        if offers := self._server.offers_for("save", path):
            params: Json = {"textDocument": {"uri": self.uri(path)}}
            if any(each.get("includeText") for each in offers):
                params["text"] = without_bom(text)
            self._client.notify(SAVE, params)

    def _send(
        self, path: str, document: OpenDocument, text: str, tapes: tuple[()] | None = None
    ) -> Sent:
        opening = document.sent is None
        document.version += 1
        document.empty_waves, self.revision = 0, self.revision + 1
        change: Json = {"text": without_bom(text)}
        if self._server.checker.counts_separators and (
            end := end_counting_separators(document.sent or "")
        ):
            # Left to find the old text's end itself, it would stop short, and keep the rest.
            change["range"] = {"start": {"line": 0, "character": 0}, "end": end}
        self.empty_pushes.note_change()
        document.sent, document.sent_at = text, time.monotonic()
        self._server.checker.on_document(path, OPEN if opening else CHANGE)
        if opening:
            return self._client.notify("textDocument/didOpen", self._opening(path, document), tapes)
        identifier = {"uri": self.uri(path), "version": document.version}
        params = {"textDocument": identifier, "contentChanges": [change]}
        return self._client.notify("textDocument/didChange", params, tapes)

    def _opening(self, path: str, document: OpenDocument) -> Json:
        item = {"uri": self.uri(path), "languageId": self._server.spec.language(path)}
        text = without_bom(document.sent or "")
        return {"textDocument": item | {"version": document.version, "text": text}}

    def report(self, changes: list[Change]) -> None:
        """Tells of files that are not open, on the server's own tape: they may be anyone's."""
        if changes:
            events = [{"uri": self.uri(c.path), "type": int(c.kind)} for c in changes]
            self._client.notify("workspace/didChangeWatchedFiles", {"changes": events}, ())
        for change in changes:
            self._server.checker.on_document(change.path, WATCHED)

    def on_message(self, event: Received) -> None:
        self.watches.on_message(event)
        if event.method != "textDocument/publishDiagnostics" or event.path is None:
            return
        if self._server.launch.pushes_unopened:
            self.pushes[event.path] = event
        follows_close = event.path in self._closed
        self._closed.discard(event.path)
        document = self.open.get(event.path)
        if document is None or not self._heeds_pushes(event.path):
            return
        is_empty = not event.message["params"].get("diagnostics")
        if is_empty and document.empty_waves < self._server.launch.empty_waves:
            document.empty_waves += 1
            return
        version = event.message["params"].get("version")
        if isinstance(version, int):
            self._versions_pushes = True
        elif follows_close and self._versions_pushes and is_empty:
            return  # The empty list that follows a close is no verdict.
        elif document.overtaken:  # It may be for either text, so another is called for.
            document.overtaken -= 1
            self._send(event.path, document, document.text)
            return
        else:
            version = document.version
        first = version > document.answered_version
        document.pushed_version = version
        if document.answered_version <= version <= document.version:
            document.answered_version, self.pushes[event.path] = version, event
            self.empty_pushes.on_push(event.path, first, is_empty)
        self._server.on_push(event.path, listed(event.message["params"].get("diagnostics")))
        self._catch_up(event.path)
        self._capabilities.wake()
