"""All that the fold remembers of a tape. Every `*_at` is an event number."""

from msgspec import Struct, field

from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import MAIN_AGENT, AnyCall, Channel, Encoding, Json, Proof, RequestId, Unchecked
from ..model.settings import RuleSettings
from ..protocol.pairing import OpenRequests

# Cancelled requests are never cited, so the oldest must go.
MAX_UNCITED = 512


class Finding(Struct, gc=False):
    """A diagnostic with its history.

    `owners` made the change that it appeared with. `has_baseline` says that the file had been
    checked before that change, so that whether it is new is known rather than guessed.
    """

    diagnostic: Diagnostic
    seen_at: int
    owners: frozenset[str]
    has_baseline: bool


class Result(Struct):
    """One server's latest word on a file. `asked` results also depend on other files."""

    findings: list[Finding]
    text: str
    asked_at: int
    asked: bool
    proof: Proof
    events: list[int]
    # For pushes, which come in waves: the last result for the previous text.
    earlier: "Result | None" = None


class Document(Struct):
    text: str | None = None
    servers: list[str] = []
    changed_at: int = 0
    # Who made the changes since the last result; and whether the latest has no owner yet.
    owners: frozenset[str] = frozenset()
    unclaimed: bool = False
    results: dict[str, Result] = {}
    failures: dict[str, Unchecked] = {}

    def is_current(self, result: Result | None) -> bool:
        """Whether it is about this text, whatever has happened to other files since."""
        return result is not None and result.asked_at >= self.changed_at

    @property
    def has_current_result(self) -> bool:
        return any(map(self.is_current, self.results.values()))


class View(Struct):
    """One agent's relation to one file."""

    in_scope: bool = False
    edited_at: int = 0
    # Dedup records, each with the call that delivered it; and older problems left as a count.
    told: dict[Diagnostic, int] = {}
    counted: set[Diagnostic] = set()
    # The latest verdicts, so that only changes go on record.
    verdicts: dict[Diagnostic, Verdict] = {}
    file_verdict: Verdict | None = None


class Agent(Struct):
    read_only: bool = False
    edited_at: int = 0
    views: dict[str, View] = {}
    # Files that the next delivery must look at, oldest first.
    unsettled: dict[str, None] = {}


class Offer(Struct):
    """An answer that was sent and is not confirmed yet."""

    agent: str
    call_at: int
    channel: Channel
    shown: dict[str, list[Diagnostic]] = {}
    counted: dict[str, list[Diagnostic]] = {}
    warnings: list[str] = []


class ServerMessage(Struct):
    """A server's message, and the event that it answers."""

    asked_at: int
    at: int
    message: Json


class Traffic(Struct):
    """Traffic with one server that a later event may cite."""

    encoding: Encoding = "utf-16"
    diagnostic_encoding: Encoding = "utf-16"
    requests: OpenRequests[int] = field(default_factory=lambda: OpenRequests(MAX_UNCITED))
    replies: dict[RequestId, ServerMessage] = {}
    pushes: dict[str, ServerMessage] = {}
    # The last full report for each file: an editor's next pull may be answered "unchanged".
    reports: dict[str, Json] = {}
    versions: dict[str, dict[int, int]] = {}


class State(Struct):
    root: str = ""
    rules: RuleSettings = field(default_factory=RuleSettings)
    seq: int = 0
    changed_at: int = 0
    last_call: int = 0
    last_diagnostic: int = 0
    traffic: dict[str, Traffic] = {}
    documents: dict[str, Document] = {}
    agents: dict[str, Agent] = field(default_factory=lambda: {MAIN_AGENT: Agent()})
    calls: dict[int, tuple[int, AnyCall]] = {}
    offers: dict[int, Offer] = {}
    # By subject; the text is None once the session has heard it.
    warnings: dict[str, str | None] = {}

    # These three only read. What they give for an unknown name is not part of the state.

    def agent(self, name: str) -> Agent:
        return self.agents.get(name) or Agent()

    def document(self, path: str) -> Document:
        return self.documents.get(path) or Document()

    def view(self, agent: str, path: str) -> View:
        return self.agent(agent).views.get(path) or View()

    def add_view(self, agent: str, path: str) -> View:
        """The agent's view of the file, which is added if need be, and so may be changed."""
        views = (self.agents.get(agent) or self.agents.setdefault(agent, Agent())).views
        return views.get(path) or views.setdefault(path, View())

    def is_fresh(self, document: Document, result: Result) -> bool:
        """Whether no change that the result depends on came after it was asked for."""
        others_changed = result.asked and result.asked_at < self.changed_at
        return document.is_current(result) and not others_changed

    def awaited(self, path: str) -> list[str]:
        """The servers that have no fresh result for the file."""
        document = self.document(path)
        return [
            server
            for server in document.servers
            if server not in document.results
            or not self.is_fresh(document, document.results[server])
        ]
