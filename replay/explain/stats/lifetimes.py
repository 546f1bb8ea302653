"""When each diagnostic of a session came and went, and whether it came with the session's edits."""

from typing import Literal

from msgspec import Struct

from ...model.diagnostic import Diagnostic, Verdict
from ...model.events import Decided, Entry

# `unknown`: it came with a file's first result, after an edit, and was compared with nothing.
Origin = Literal["own", "older", "unknown"]


class Window(Struct, frozen=True, gc=False):
    """The events between a server's two results for a file. `after` is 0 if it has only one."""

    after: int = 0
    until: int = 0


class Lifetime(Struct, gc=False):
    """`diagnostic` is in its latest words. `steps` are the agent's, from its coming to its end."""

    path: str
    diagnostic: Diagnostic
    origin: Origin
    came: Window
    first_step: int
    told: bool = False
    went: Window | None = None
    went_at: float = 0
    steps: int = 0


class Lifetimes:
    def __init__(self) -> None:
        self.by_id: dict[int, Lifetime] = {}
        self._results: dict[tuple[str, str], int] = {}
        # By file: the last two results of the server that reported last.
        self._windows: dict[str, tuple[int, int]] = {}
        self._own: set[int] = set()
        self._older: set[int] = set()

    def on_result(self, path: str, server: str, seq: int) -> None:
        self._windows[path] = self._results.get((path, server), 0), seq
        self._results[path, server] = seq

    def on_decided(self, entry: Entry, decided: Decided, step: int, last_edit: int) -> None:
        earlier, latest = self._windows.get(decided.path, (0, 0))
        lifetimes, verdict = self.by_id, decided.verdict
        is_resolved, is_told = verdict is Verdict.RESOLVED, verdict is Verdict.INJECTED
        for diagnostic in decided.diagnostics:
            if (life := lifetimes.get(diagnostic.id)) is None:
                origin = _apparent_origin(verdict, earlier, last_edit)
                life = Lifetime(decided.path, diagnostic, origin, Window(earlier, latest), step)
                lifetimes[diagnostic.id] = life
            if not is_resolved:  # After an empty wave of pushes, it may be back.
                life.diagnostic, life.went = diagnostic, None
                if is_told:
                    life.told = True
            elif life.went is None:
                life.went = Window(earlier, entry.seq)
                # A file is seen to be gone just before the step that deleted it.
                is_deleted = latest not in decided.events
                life.went_at, life.steps = entry.at, step + is_deleted - life.first_step
        self._own.update(decided.own)
        self._older.update(decided.older)

    def settle(self) -> None:
        """Gives each life the origin that any decision recorded for it."""
        for number in self.by_id.keys() & (self._own | self._older):
            self.by_id[number].origin = "own" if number in self._own else "older"


def _apparent_origin(verdict: Verdict, earlier_result: int, last_edit: int) -> Origin:
    """What the order of events shows. It stands where no decision says, as on a tape of 0.1.0."""
    if verdict is Verdict.OUT_OF_SCOPE or last_edit <= earlier_result:
        return "older"
    return "own" if earlier_result else "unknown"
