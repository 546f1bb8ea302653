"""How a session's checks went: each server's times and failures, and the files left unchecked."""

from collections import defaultdict

from msgspec import Struct

from ...model import events
from ...model.diagnostic import Verdict
from ...model.events import OTHER_FILES, Entry, server_name
from ...protocol.runs import is_unasked_failure
from ..coverage import UNFINISHED


class UncheckedFile(Struct, frozen=True):
    """A file whose last check ended with a cause, which event number `seq` gives."""

    path: str
    verdict: Verdict
    reason: str
    seq: int


class Crash(Struct, frozen=True):
    server: str
    at: float
    cause: str
    seq: int


class ServerRecord(Struct):
    """Times are in seconds. `unknown` counts the checks that ended so, by their verdict."""

    starts: list[float] = []
    waits: list[float] = []
    queries: list[float] = []
    unknown: dict[Verdict, int] = {}
    crashes: list[Crash] = []


class Checks:
    """`waits` are from each edit of a file to its first result. `servers` are by instance."""

    def __init__(self) -> None:
        self.begin()
        self.is_proxied = False
        self.linters: list[str] = []
        self._starting: dict[str, float] = {}
        self._judges: dict[str, str] = {}
        # Each file's latest edit, and the servers that have answered since.
        self._edits: dict[str, tuple[Entry, list[str]]] = {}
        self._failures: dict[str, dict[str, UncheckedFile]] = {}
        # By agent and server: the edit whose sweep has not ended, and what the last one missed.
        self._sweeping: dict[tuple[str, str], int] = {}
        self._missed: dict[tuple[str, str], dict[str, UncheckedFile]] = {}

    def begin(self) -> None:
        """Starts the counts afresh, and keeps what is known of the files."""
        self.servers: dict[str, ServerRecord] = defaultdict(ServerRecord)
        self.waits: list[float] = []
        self.served_edits = 0

    def on_edit(self, entry: Entry, edit: events.Edit) -> None:
        for path in edit.paths:
            if edit.disabled:
                off = UncheckedFile(path, Verdict.DISABLED, "LSPTAPE_DISABLE was set", entry.seq)
                self._failures[path] = {"disabled": off}
            else:
                self._edits[path] = entry, []
                self.served_edits += "" not in self._failures.get(path, ())
        for server in edit.concerns:
            self._sweeping[edit.agent, server] = entry.seq

    def on_result(self, entry: Entry, checked: events.Checked) -> None:
        path, server = checked.path, checked.server
        if server_name(server) not in self.linters:
            self._judges[path] = server
        if failures := self._failures.get(path):
            for mended in (server, "", "disabled"):
                failures.pop(mended, None)
        for missed in self._missed.values():
            missed.pop(path, None)
        edit, answered = self._edits.get(path, (None, []))
        if edit and server not in answered:
            self.servers[server].waits.append(entry.at - edit.at)
            if not answered:
                self.waits.append(entry.at - edit.at)
            answered.append(server)

    def on_unchecked(self, entry: Entry, event: events.Unchecked) -> None:
        failure = UncheckedFile(event.path, event.verdict, event.reason, entry.seq)
        if event.server:
            self._failures.setdefault(event.path, {})[event.server] = failure
            unknown = self.servers[event.server].unknown
            unknown[event.verdict] = unknown.get(event.verdict, 0) + 1
        else:
            self._failures[event.path] = {"": failure}

    def on_swept(self, entry: Entry, swept: events.Swept) -> None:
        if swept.stage == "rest":
            self._sweeping.pop((swept.agent, swept.server), None)
            self._missed[swept.agent, swept.server] = {
                path: UncheckedFile(path, miss.verdict, miss.reason, entry.seq)
                for miss in swept.missed
                for path in miss.paths
            }

    def on_answer(self, query: events.Query, seconds: float) -> None:
        if server := self._judges.get(query.path or ""):
            self.servers[server].queries.append(seconds)

    def on_server_started(self, entry: Entry, event: events.ServerStarted) -> None:
        self._starting.pop(event.server, None)
        if not event.inherited:
            self._starting[event.server] = entry.at

    def on_server_ready(self, entry: Entry, event: events.ServerReady) -> None:
        record = self.servers[event.server]
        if (began := self._starting.pop(event.server, None)) is not None:
            record.starts.append(entry.at - began)

    def on_server_exited(self, entry: Entry, event: events.ServerExited) -> None:
        """Notes a crash. The daemon gives a cause only for one, and a proxy for every exit."""
        cause = event.cause
        if self.is_proxied:
            failure = f"{event.server} exited with status {event.status}"
            cause = failure if is_unasked_failure(event) else ""
        if cause:
            crash = Crash(event.server, entry.at, cause, entry.seq)
            self.servers[event.server].crashes.append(crash)

    def unchecked(self) -> list[UncheckedFile]:
        """The files that have no result now, in the order of their causes."""
        silence = "no server has reported on its latest edit"
        unanswered = (
            UncheckedFile(path, Verdict.NOT_REACHED, silence, edit.seq)
            for path, (edit, answered) in self._edits.items()
            if not answered
        )
        found = {
            each.path: each  # The most telling cause comes last.
            for each in (
                *(
                    UncheckedFile(OTHER_FILES, Verdict.NOT_REACHED, UNFINISHED, edit)
                    for edit in self._sweeping.values()
                ),
                *unanswered,
                *(each for missed in self._missed.values() for each in missed.values()),
                *(each for failures in self._failures.values() for each in failures.values()),
            )
        }
        existing = (each for each in found.values() if each.verdict is not Verdict.NEVER_SEEN)
        return sorted(existing, key=lambda each: each.seq)
