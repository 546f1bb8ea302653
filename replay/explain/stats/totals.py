"""The figures of many sessions together. These structures are the output of `stats --json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ...model.diagnostic import ERROR, Verdict
from ...model.events import server_name
from .checks import Crash, ServerRecord, UncheckedFile
from .lifetimes import Lifetime
from .tally import Tally
from .withheld import Withheld

# Each session that shares a server records its crash, within this many seconds.
SAME_CRASH_SECONDS = 0.05


class ErrorLeft(Struct, gc=False):
    """Unless it is `certain`, it may be older. Unless `rechecked`, its file ended unchecked."""

    path: str
    line: int
    character: int
    source: str
    code: str
    message: str
    told: bool
    certain: bool
    rechecked: bool


class SessionStats(Struct):
    """`older_errors` also stood at the end, but not through this session's edits."""

    name: str
    host: str
    started_at: float
    last_at: float
    edits: int
    steps: int
    lost: int
    errors_left: list[ErrorLeft]
    older_errors: int
    steps_to_fix: dict[int, int]
    withheld: list[Withheld]
    unchecked: list[UncheckedFile]
    characters: dict[str, int]


class Spread(Struct):
    count: int
    median: float
    p95: float
    max: float


class UncheckedCause(Struct):
    """A file counts once for each session that left it unchecked."""

    verdict: Verdict
    reason: str
    files: int
    paths: list[str]


class ServerStats(Struct):
    """All instances of one server. Times are in ms, and None where there is none."""

    name: str
    start_ms: Spread | None
    edit_ms: Spread | None
    query_ms: Spread | None
    unknown: dict[Verdict, int]
    crashes: dict[str, int]


class Stats(Struct):
    sessions: list[SessionStats]
    steps_to_fix: Spread | None
    withheld: list[Withheld]
    unchecked: list[UncheckedCause]
    characters: dict[str, int]
    servers: list[ServerStats]


# What is kept of a tally: small enough to hold for any number of sessions.
Summary = tuple[SessionStats, dict[str, ServerRecord]]


def quantile(ordered: Sequence[float], share: float) -> float:
    """The value at this share of the list, interpolated: the median of two is their mean."""
    index, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(index)], ordered[min(int(index) + 1, len(ordered) - 1)]
    return low + (high - low) * part


def spread(values: Iterable[float], scale: float = 1) -> Spread | None:
    if not (ordered := sorted(values)):
        return None
    return Spread(len(ordered), *(round(quantile(ordered, q) * scale, 1) for q in (0.5, 0.95, 1)))


def summarise(name: str, tally: Tally, since: float = 0) -> Summary:
    unchecked = tally.checks.unchecked()
    doubtful = {each.path for each in unchecked}
    errors = [life for life in tally.lifetimes.by_id.values() if life.diagnostic.severity == ERROR]
    standing = [life for life in errors if life.went is None]
    left = [_left(life, life.path not in doubtful) for life in standing if life.origin != "older"]
    fixed = (life for life in errors if life.went and life.went_at >= since)
    session = SessionStats(
        name,
        tally.started.host or tally.started.role,
        tally.started_at,
        tally.last_call_at,
        tally.edits,
        tally.steps,
        tally.lost,
        sorted(left, key=lambda error: (error.path, error.line, error.character)),
        len(standing) - len(left),
        # One that went within the step that brought it was a server's passing thought.
        Counter(life.steps for life in fixed if life.origin != "older" and life.steps),
        tally.withheld(),
        unchecked,
        +tally.spent,
    )
    return session, dict(tally.checks.servers)


def total(summaries: Iterable[Summary]) -> Stats:
    sessions: list[SessionStats] = []
    servers: dict[str, list[ServerRecord]] = defaultdict(list)
    for session, records in summaries:
        sessions.append(session)
        for label, record in records.items():
            servers[server_name(label)].append(record)
    sessions.sort(key=lambda session: -session.last_at)
    characters: Counter[str] = Counter()
    for session in sessions:
        characters.update(session.characters)
    return Stats(
        sessions,
        spread(steps for session in sessions for steps in Counter(session.steps_to_fix).elements()),
        _withheld(each for session in sessions for each in session.withheld),
        _causes(each for session in sessions for each in session.unchecked),
        dict(characters.most_common()),
        [_server(name, servers[name]) for name in sorted(servers)],
    )


def _left(life: Lifetime, rechecked: bool) -> ErrorLeft:
    d, certain = life.diagnostic, life.origin == "own"
    return ErrorLeft(
        life.path, d.line, d.character, d.source, d.code, d.message, life.told, certain, rechecked
    )


def _withheld(parts: Iterable[Withheld]) -> list[Withheld]:
    rules: dict[tuple[Verdict, str], Withheld] = {}
    for part in parts:
        empty = replace(part, diagnostics=0, errors=0, characters=0)
        rule = rules.setdefault((part.verdict, part.reason), empty)
        rule.diagnostics += part.diagnostics
        rule.errors += part.errors
        rule.characters += part.characters
    return sorted(rules.values(), key=lambda rule: -rule.characters)


def _causes(files: Iterable[UncheckedFile]) -> list[UncheckedCause]:
    paths: dict[tuple[Verdict, str], list[str]] = defaultdict(list)
    for file in files:
        paths[file.verdict, file.reason].append(file.path)
    causes = (UncheckedCause(*cause, len(each), sorted(set(each))) for cause, each in paths.items())
    return sorted(causes, key=lambda cause: -cause.files)


def _server(name: str, records: list[ServerRecord]) -> ServerStats:
    return ServerStats(
        name,
        spread((seconds for record in records for seconds in record.starts), 1000),
        spread((seconds for record in records for seconds in record.waits), 1000),
        spread((seconds for record in records for seconds in record.queries), 1000),
        sum((Counter(record.unknown) for record in records), Counter()),
        _distinct(crash for record in records for crash in record.crashes),
    )


def _distinct(crashes: Iterable[Crash]) -> dict[str, int]:
    """How often each cause ended a server."""
    ordered = sorted((crash.server, crash.cause, crash.at) for crash in crashes)
    counts = Counter(
        this[1]
        for last, this in pairwise([("", "", 0.0), *ordered])
        if last[:2] != this[:2] or this[2] - last[2] > SAME_CRASH_SECONDS
    )
    return dict(counts.most_common())
