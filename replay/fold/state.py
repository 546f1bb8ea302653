"""All that the fold remembers of a tape. Every `*_at` is an event number.

Nothing that can change is held in two places: a snapshot would part them, and a replay would not.
"""

from msgspec import Struct, field

from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import (
    MAIN_AGENT,
    AnyCall,
    Channel,
    CrowdedOut,
    Encoding,
    Json,
    Proof,
    RequestId,
    Stage,
    Swept,
    Unchecked,
    server_name,
    server_subject,
)
from ..model.settings import RuleSettings
from ..protocol.pairing import OpenRequests

# Cancelled requests are never cited, so the oldest must go.
MAX_UNCITED = 512


class Finding(Struct, gc=False):
    """A diagnostic with its history.

    `owners` may have made the change that it appeared with, and `proven` are those of them who
    did. Unless its origin is `certain`, it may be older. `suspects` are the agents whose edits it
    has yet to be compared with. It was `revealed_at` the end of an error that had hidden it.
    """

    diagnostic: Diagnostic
    seen_at: int
    owners: frozenset[str]
    certain: bool
    suspects: frozenset[str] = frozenset()
    proven: frozenset[str] = frozenset()
    revealed_at: int = 0

    def add_owner(self, name: str, certain: bool) -> None:
        self.owners |= {name}
        if certain:
            self.proven, self.certain = self.proven | {name}, True


class Lapsed(Struct):
    """Findings of a `text` that went `at` an event, and whether no agent's change took them."""

    findings: list[Finding]
    text: str
    at: int
    by_nobody: bool = False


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
    # Earlier findings that may come back, oldest first.
    lapsed: list[Lapsed] = []
    # The server stopped at an error; and the first result where it did not.
    halted: bool = False
    first_whole_at: int = 0
    deferred: bool = False


class OldText(Struct, frozen=True):
    """A file before a change; None if there was none. Unless `exact`, it is git's staged text."""

    text: str | None
    exact: bool = True
    replaced_at: int = 0


class Document(Struct):
    text: str | None = None
    servers: list[str] = []
    changed_at: int = 0
    exact: bool = True
    previous: OldText | None = None
    # Whether lsptape itself wrote this text.
    applied: bool = False
    # Who made the changes since the last result, each with whether that is certain; and whether
    # the latest has no certain owner yet.
    owners: dict[str, bool] = {}
    unclaimed: bool = False
    results: dict[str, Result] = {}
    # Those from before it was deleted: it may have been moved, or come back.
    last_results: dict[str, Result] = {}
    # Whether a file that took its place has those.
    is_succeeded: bool = False
    failures: dict[str, Unchecked] = {}

    @property
    def is_claimed(self) -> bool:
        """Whether it has changed, and the latest change has its owner."""
        return bool(self.changed_at) and not self.unclaimed

    def is_current(self, result: Result | None) -> bool:
        """Whether it is about this text, whatever has happened to other files since."""
        return result is not None and result.asked_at >= self.changed_at

    def owned_by(self, agent: str) -> list[Finding]:
        """What is or may be an agent's, even if it has lapsed or the text has changed since."""
        lapsed = (f for r in self.results.values() for each in r.lapsed for f in each.findings)
        found = (f for result in self.results.values() for f in result.findings)
        return [f for f in (*found, *lapsed) if agent in f.owners]

    @property
    def has_current_result(self) -> bool:
        return any(map(self.is_current, self.results.values()))


class View(Struct):
    """One agent's relation to one file."""

    in_scope: bool = False
    edited_at: int = 0
    # Dedup records, each with the call that delivered it; older problems left as a count; and
    # those of a flood, for which only the file was named.
    told: dict[Diagnostic, int] = {}
    counted: set[Diagnostic] = set()
    summed: set[Diagnostic] = set()
    # The latest verdicts, so that only changes go on record.
    verdicts: dict[Diagnostic, Verdict] = {}
    file_verdict: Verdict | None = None

    def forget_deliveries(self) -> None:
        self.told, self.counted, self.summed = {}, set(), set()


class Command(Struct):
    """A running command. `touched` are the files that changed, each with whether no other ran."""

    reflogs: dict[str, int]
    touched: dict[str, bool] = {}


class OwnChange(Struct, frozen=True):
    """A change that is an agent's or, unless `certain`, may be. Its `old` text may be unknown.

    What was found in the file before the event `since` cannot have come with it.
    """

    old: OldText | None
    certain: bool
    new: str | None
    since: int = 0


class Sweep(Struct):
    """The check that one server owes to an agent's edits, up to the one numbered `call`.

    Its `stage` is the first that has not ended. None: the last has, with files still to retry.
    """

    opened_at: int
    changes: dict[str, OwnChange] = {}
    call: int = 0
    stage: Stage | None = "edited"
    # When each of those files was last written.
    written_at: dict[str, int] = {}
    # Edited or likely files that lack a result for a cause that may pass.
    stalled: dict[str, Verdict] = {}
    # Texts from between two edits of a file, which someone else may have built on. Each is compared
    # with in its turn, after the `changes`; the first is while the sweep `revisits`.
    passing_texts: list[tuple[str, OwnChange]] = []
    revisits: bool = False

    @property
    def revisits_left(self) -> list[tuple[str, OwnChange]]:
        return self.passing_texts[self.revisits :]


class Agent(Struct):
    read_only: bool = False
    edited_at: int = 0
    # Its tools that are under way, and each file's text before they changed it.
    announced: dict[str, int] = {}
    commands: dict[str, Command] = {}
    old_texts: dict[str, OldText] = {}
    # Files that changed more than once meanwhile. Another's report explains only the last change.
    rewritten: set[str] = set()
    # What its commands changed: due as an edit, with whether for certain; or left to another's
    # edit tool, which announced the file.
    unreported: dict[str, bool] = {}
    contested: dict[str, None] = {}
    # By the name of the server: what is owed, and how its last sweep ended.
    sweeps: dict[str, Sweep] = {}
    swept: dict[str, Swept] = {}
    # Files that a sweep missed. The cause is None once the agent has heard it.
    missed: dict[str, Verdict | None] = {}
    # What stops were held for: these diagnostics; unchecked files, as of this edit; and which
    # kinds since the last prompt.
    reminded: set[int] = set()
    reminded_at: int = 0
    held_for: set[str] = set()
    stopped: bool = False
    # Its latest try at stopping, held or not.
    stopping_at: int = 0
    views: dict[str, View] = {}
    # Files that the next delivery must look at, oldest first.
    unsettled: dict[str, None] = {}

    @property
    def last_edited(self) -> list[str]:
        return [path for path, view in self.views.items() if 0 < view.edited_at == self.edited_at]


class Offer(Struct):
    """An answer that was sent and is not confirmed yet."""

    agent: str
    call_at: int
    channel: Channel
    shown: dict[str, list[Diagnostic]] = {}
    counted: dict[str, list[Diagnostic]] = {}
    summed: dict[str, list[Diagnostic]] = {}
    warnings: list[str] = []
    missed: list[str] = []
    # What it holds a stop for.
    reminds: set[int] = set()
    holds_for: set[str] = set()
    text: str = ""
    crowded_out: CrowdedOut = {}


class ServerMessage(Struct):
    """A server's message, and the event that it answers."""

    asked_at: int
    at: int
    message: Json


class Traffic(Struct):
    """Traffic with one server that a later event may cite."""

    encoding: Encoding = "utf-16"
    diagnostic_encoding: Encoding = "utf-16"
    false_alarms: list[str] = []
    formatting: list[str] = []
    only_errors: bool = False
    halting: list[str] = []
    requests: OpenRequests[int] = field(default_factory=lambda: OpenRequests(MAX_UNCITED))
    replies: dict[RequestId, ServerMessage] = {}
    pushes: dict[str, ServerMessage] = {}
    # The last full report for each file: an editor's next pull may be answered "unchanged".
    reports: dict[str, Json] = {}
    versions: dict[str, dict[int, int]] = {}


class State(Struct):
    root: str = ""
    rules: RuleSettings = field(default_factory=RuleSettings)
    linters: list[str] = []
    seq: int = 0
    changed_at: int = 0
    # The latest change by each maker, and of each file whose maker is not known yet.
    changed_by: dict[str, int] = {}
    unclaimed: dict[str, int] = {}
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

    # These two add what is missing, and what they give may be changed.

    def add_agent(self, name: str) -> Agent:
        return self.agents.get(name) or self.agents.setdefault(name, Agent())

    def add_view(self, agent: str, path: str) -> View:
        views = self.add_agent(agent).views
        return views.get(path) or views.setdefault(path, View())

    def is_fresh(self, document: Document, result: Result) -> bool:
        """Whether no change that the result depends on came after it was asked for."""
        others_changed = result.asked and result.asked_at < self.changed_at
        return document.is_current(result) and not others_changed

    def is_linter(self, server: str) -> bool:
        return server_name(server) in self.linters

    def is_told_by_warning(self, server: str) -> bool:
        """Whether its lack of results is told once and for all its files, by a health warning."""
        return self.is_linter(server) or server_subject(server_name(server)) in self.warnings

    def awaited(self, path: str) -> list[str]:
        """The servers that have no fresh result for the file."""
        document = self.document(path)
        return [
            server
            for server in document.servers
            if server not in document.results
            or not self.is_fresh(document, document.results[server])
        ]
