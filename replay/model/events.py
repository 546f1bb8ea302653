"""Every kind of event. The tags and field names are the stored format: see docs/format.md.

A *tape* is one session's events, numbered from 1. Inputs never cite event numbers, so a tape can
be derived again under other rules and numbered afresh. Paths are relative to the workspace when
inside it. `server` names an instance: `python`, or `python@packages/api` below the workspace root.
"""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import fields

from .diagnostic import Diagnostic, Verdict
from .settings import RuleSettings

Json = dict[str, Any]
RequestId = int | str
# Of files on disk, by path.
Checksums = dict[str, str]
# A line and a character, as people count them.
Place = tuple[int, int]
Encoding = Literal["utf-8", "utf-16", "utf-32"]
Channel = Literal["edit", "turn", "query", "check"]

# How a result was tied to the text that it is about.
Proof = Literal[
    "pull", "tsserver", "version", "sole_change", "built", "saved", "prompted", "parsed", "barrier"
]
# With these, a reply only dates the result, and the findings are in a push.
DATED_PUSHES = ("built", "prompted", "barrier")
# The order of a sweep: the edited files, their likely dependents, and all the rest.
Stage = Literal["edited", "likely", "rest"]
STAGES: tuple[Stage, ...] = get_args(Stage)

# What left a diagnostic no room in an answer: a rule's name, or a `flood`, which names its file.
Limit = str
# By file, and by a diagnostic's place among those of the file that the answer could have shown.
CrowdedOut = dict[str, dict[int, Limit]]

MAIN_AGENT = ""
OTHER_SESSION = "(another session)"
NOBODY = "(nobody)"
# In place of a path: files that a sweep could not even list.
OTHER_FILES = "other files"
# In place of a checksum: the file is not there; any text will do.
ABSENT, ANY_TEXT = "", "*"
# The cause of a proxied server's exit that was no crash.
ENDED_BY_CLIENT = "its client hung up, or signalled it"


def server_name(label: str) -> str:
    """The name in an instance's label: `python`, of `python@packages/api`."""
    return label.partition("@")[0]


def server_subject(name: str) -> str:
    """The subject of the warning that a server has been given up on."""
    return f"server {name}"


class Base(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


# The session


class Started(Base, frozen=True, tag="started"):
    """Opens every tape. A `server` tape holds the traffic that belongs to no session.

    A tape that was exported `only` for some files cannot speak for others.
    """

    session: str
    root: str
    role: Literal["agent", "proxy", "server"] = "agent"
    host: str = ""
    only: list[str] = []


class Probe(Struct, frozen=True, omit_defaults=True):
    """A server as configured, and which of its commands PATH had."""

    name: str
    commands: list[list[str]]
    missing: list[str] = []
    env: dict[str, str] = {}


class Configured(Base, frozen=True, tag="configured"):
    """`linters` names the servers that only add to the verdict of a file's own."""

    rules: RuleSettings
    servers: list[Probe] = []
    linters: list[str] = []


class Warned(Base, frozen=True, tag="warned"):
    """A health problem. The session hears of each `subject` once."""

    subject: str
    text: str


class Gap(Base, frozen=True, tag="gap"):
    """Events that happened but could not be stored."""

    lost: int
    cause: str


class Ended(Base, frozen=True, tag="ended"):
    pass


# The agent


class Call(Base, frozen=True, kw_only=True):
    """A request that gets an answer, with its client's switches. Calls count up within a tape.

    Only a test's recording has `checksums`: those of the project's files that are news.
    """

    call: int
    agent: str = MAIN_AGENT
    read_only: bool = False
    disabled: bool = False
    checksums: Checksums | None = None


class Edit(Call, frozen=True, tag="edit"):
    """`concerns` gives, by the name of a server, the changed files that it serves or reads.

    It was `applied` if lsptape wrote it: a rename, a move or a quick fix.
    Only format 1 has `unchecked`: the number of files in a shell change that it took for no edit.
    """

    paths: list[str]
    autodiag: bool = True
    unchecked: int = 0
    concerns: dict[str, list[str]] = {}
    applied: bool = False


class Turn(Call, frozen=True, tag="turn"):
    """`again`: the agent was held at its last stop, and has had no prompt since."""

    stopping: bool = False
    again: bool = False


class Query(Call, frozen=True, tag="query"):
    """A call of the `lsp` tool or, if it `applies` its edit, of `lsp_edit`.

    Its other own fields are the tools' arguments, and give their schema.
    """

    operation: str
    path: Annotated[str, Meta(description="Absolute, or relative to the workspace.")] | None = None
    line: Annotated[int, Meta(description="From 1.")] | None = None
    character: Annotated[int, Meta(description="From 1. Prefer symbol.")] | None = None
    symbol: Annotated[str, Meta(description="The name at the position.")] | None = None
    query: Annotated[str, Meta(description="A name or part of one; a fix's title.")] | None = None
    new_name: Annotated[str, Meta(description="The new name, or the new path.")] | None = None
    offset: Annotated[int, Meta(description="Rows to skip, to continue a list.")] | None = None
    applies: bool = False

    @property
    def arguments(self) -> Json:
        """The arguments that are given, in their order."""
        return {
            name: value for name in QUERY_ARGUMENTS if (value := getattr(self, name)) is not None
        }


QUERY_ARGUMENTS = {
    f.name: f.type for f in fields(Query) if f.name not in (*Call.__struct_fields__, "applies")
}


class Check(Call, frozen=True, tag="check"):
    paths: list[str]


class Read(Base, frozen=True, tag="read"):
    path: str
    agent: str = MAIN_AGENT


class Announced(Base, frozen=True, tag="announced"):
    """An edit tool is about to write these files, unless the user refuses."""

    paths: list[str]
    agent: str = MAIN_AGENT


class CommandStarted(Base, frozen=True, tag="command_started"):
    """A shell command that its agent waits for.

    `reflog` is the size of git's log of HEAD; `nested` has it for each repository in a subfolder.
    """

    command: str
    reflog: int = 0
    agent: str = MAIN_AGENT
    nested: dict[str, int] = {}


class CommandEnded(Base, frozen=True, tag="command_ended"):
    """With no `command`, a step has come: all of the agent's tools have ended, reported or not.

    Of the files that changed meanwhile, `from_git` have the text of an existing commit, `merged`
    were changed by git and then again, and `announced` are in another session's edit tool.
    """

    command: str | None
    from_git: list[str] = []
    merged: list[str] = []
    announced: list[str] = []
    agent: str = MAIN_AGENT


class Opened(Base, frozen=True, tag="opened"):
    """A proxied client opened the file, which puts it in scope."""

    path: str


class Compacted(Base, frozen=True, tag="compacted"):
    agent: str = MAIN_AGENT


class ReplyId(Struct, frozen=True, omit_defaults=True):
    """Names a server's reply by the id of its request.

    In the `marked` files it took a byte order mark for a character. A `fallback` answered for a
    server that could not.
    """

    server: str
    id: RequestId
    marked: list[str] = []
    fallback: bool = False


class Replacement(Struct, frozen=True):
    """New text for the stretch from `start` up to `end`."""

    start: Place
    end: Place
    text: str


class Finished(Base, frozen=True, tag="finished"):
    """A call's wait is over, and its answer is due.

    A query cites its `replies`, the paths in them that git ignores, the `lines` that its answer
    shows or counts columns in, and which cited lines are `imports`. `left_out` are the projects
    and files that it did not search or change, by cause. `breaks` are where the server ends a line
    and the protocol does not. `path` is where it found a symbol that came without a file. `edits`
    take the place of the servers' for their files, and `moves` are added to theirs. `refusal` says
    why there is no answer.

    A tape that was exported for some files may say what the others did to the answer: what they
    `crowded_out`, and what a stop was `held_for`.
    """

    call: int
    replies: list[ReplyId] = []
    ignored: list[str] = []
    lines: dict[str, dict[int, str]] = {}
    indexing: bool = False
    expired: bool = False
    refusal: str | None = None
    left_out: dict[str, list[str]] = {}
    breaks: dict[str, list[tuple[int, int]]] = {}
    imports: dict[str, list[int]] = {}
    path: str | None = None
    edits: dict[str, list[Replacement]] = {}
    moves: dict[str, str] = {}
    crowded_out: CrowdedOut | None = None
    held_for: list[str] | None = None


class Confirmed(Base, frozen=True, tag="confirmed"):
    """The client wrote the call's answer out."""

    call: int


class Abandoned(Base, frozen=True, tag="abandoned"):
    """The client went away without confirming."""

    call: int


# The disk


class Seen(Base, frozen=True, tag="seen"):
    """A file's text on disk (None: gone), and the servers that judge it.

    Before a first edit comes its old text. If that was never read, git's `staged` one stands in.
    A file that was `moved_from` one with an agent's errors is seen for the sake of those.
    """

    path: str
    text: str | None
    servers: list[str] = []
    staged: bool = False
    moved_from: str = ""


class Touched(Base, frozen=True, tag="touched"):
    """These files changed while a command of this session ran; if `shared`, another's ran too."""

    paths: list[str]
    shared: bool = False


class Claimed(Base, frozen=True, tag="claimed"):
    """Another session reported the file's latest change as its own edit."""

    path: str


class Shifted(Base, frozen=True, tag="shifted"):
    """Something that is not on this tape changed, so earlier answers may no longer hold."""


# The servers


class ServerStarted(Base, frozen=True, tag="server_started"):
    """`inherited`: it was running already, and its handshake follows as it happened then.

    `project` is a checksum of a recorded client's files, to tell apart starts that ask the same.
    """

    server: str
    command: list[str]
    inherited: bool = False
    project: str = ""


class ServerReady(Base, frozen=True, tag="server_ready"):
    """`diagnostic_encoding` is set where its linter counts columns otherwise than it does.

    A diagnostic is dropped if its `Severity: message` matches one of `false_alarms`, or its
    code one of `formatting`. With `only_errors`, its command line gives as an error what it calls
    a warning. An error whose `source code` is one of `halting` may hide others.
    """

    server: str
    encoding: Encoding
    version: str = ""
    diagnostic_encoding: Encoding | None = None
    false_alarms: list[str] = []
    formatting: list[str] = []
    only_errors: bool = False
    halting: list[str] = []


class ServerExited(Base, frozen=True, tag="server_exited"):
    server: str
    status: int | None
    cause: str = ""


class Stderr(Base, frozen=True, tag="stderr"):
    server: str
    text: str


class Garbled(Base, frozen=True, tag="garbled"):
    """Bytes on a server's connection that were not a JSON-RPC message."""

    server: str
    cause: str
    text: str


class Message(Base, frozen=True):
    """A whole JSON-RPC message. `method` and `path` are those of the request, for a reply.

    A recorded client's has the `checksums` that are news, of the files that its answer can depend
    on. Its server's has those of the files that it names.
    """

    server: str
    method: str
    message: Json
    path: str | None = None
    checksums: Checksums | None = None


class Sent(Message, frozen=True, tag="sent"):
    pass


class Received(Message, frozen=True, tag="received"):
    pass


class Baseline(Struct, frozen=True, omit_defaults=True):
    """What would be wrong with a file without an agent's edits.

    `requests` were answered while the server was shown the old texts, and `push` is from the build
    of those. Or else `earlier` are the answers of a server that had them on disk. It is `partial`
    if some edit could not be taken back.

    An error may be there without the edits only because a later change by another causes it too.
    `own` are the numbers, from 0, of such diagnostics in the result: the edits caused them first.
    While that has yet to be asked, the baseline is `provisional`. A file that was `moved_from`
    another path has the result for that one.
    """

    requests: list[RequestId]
    push: Json | None = None
    earlier: list[Json] = []
    partial: bool = False
    own: list[int] = []
    provisional: bool = False
    moved_from: str = ""

    def messages(self, replies: list[Json]) -> list[Json]:
        """All that it holds, given the replies to its requests."""
        return [*replies, *self.earlier, *filter(None, [self.push])]


class Checked(Base, frozen=True, tag="checked"):
    """A server's complete result for a file. The fold decides whether it is still fresh.

    The result is the replies to `requests`, plus the latest push if that answers document
    `version`. `blame` is whose edits it may come from, and `baseline` is what it is without them.
    `added` has, in the form of replies, what only a run of the server's compiler could tell. If
    `deferred`, it lacks a slow second look, such as that of the projects that import the file.
    """

    server: str
    path: str
    proof: Proof
    requests: list[RequestId] = []
    version: int | None = None
    blame: str | None = None
    baseline: Baseline | None = None
    added: list[Json] = []
    deferred: bool = False


class Unchecked(Base, frozen=True, tag="unchecked"):
    """A check ended unknown. Without a `server`, none could be asked."""

    path: str
    verdict: Verdict
    reason: str
    server: str = ""
    crashed: bool = False


class Missed(Struct, frozen=True):
    """Files that a sweep got no result for. Unless the cause is `not_reached`, it may pass."""

    verdict: Verdict
    reason: str
    paths: list[str]


class Swept(Base, frozen=True, tag="swept"):
    """One stage has ended of the check of all that an agent's edits, up to `call`, can affect.

    `server` is a name, and stands for all its instances. Each harmed file has had its `checked`.
    Of the others, `same` are on this tape, and were answered as before since the latest change.
    The last stage counts the files that were `checked` and that are `unaffected`. It gives the
    `extensions` and the `names` of the server's files, and for each project's folder whether any
    of its files can be affected.
    """

    server: str
    call: int
    stage: Stage
    agent: str = MAIN_AGENT
    same: list[str] = []
    missed: list[Missed] = []
    checked: int = 0
    unaffected: int = 0
    extensions: list[str] = []
    names: list[str] = []
    projects: dict[str, bool] = {}


# Outputs: derived by the fold, and compared on replay


class Offered(Base, frozen=True, tag="offered"):
    """The exact answer to a call. `status` is its command's exit code."""

    call: int
    channel: Channel
    text: str = ""
    status: int = 0


class Decided(Base, frozen=True, tag="decided"):
    """One verdict on some diagnostics of a file or, with none, on the file itself.

    `own` are the ids of those that the agent's edits introduced, and `older` of those that are
    there without its edits. Of any other, that was not known, or not recorded.
    """

    path: str
    verdict: Verdict
    reason: str
    events: list[int]
    diagnostics: list[Diagnostic] = []
    agent: str = MAIN_AGENT
    own: list[int] = []
    older: list[int] = []


AnyCall = Edit | Turn | Query | Check
Input = (
    Started | Configured | Warned | Gap | Ended
    | AnyCall | Read | Opened | Compacted | Finished | Confirmed | Abandoned
    | Announced | CommandStarted | CommandEnded | Seen | Touched | Claimed | Shifted
    | ServerStarted | ServerReady | ServerExited | Stderr | Garbled
    | Sent | Received | Checked | Unchecked | Swept
)  # fmt: skip
Output = Offered | Decided
Event = Input | Output


class Entry(Struct, frozen=True):
    """An event in its place on a tape. `at` is in seconds since the epoch."""

    seq: int
    at: float
    event: Event
