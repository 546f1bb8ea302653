"""Why a file has no diagnostic to speak of, or why what is known of it may not be all."""

from ..model.diagnostic import Verdict
from ..model.events import Checked, Decided, Entry, Gap, Unchecked
from ..model.index import END, Indexed, Slice, backwards, numbered
from ..render.text import plural, some
from .coverage import coverage_of
from .history import DecisionEntry, is_about_older_text


def derived(path: str, verdict: Verdict, reason: str, *events: int) -> DecisionEntry:
    return DecisionEntry(0, 0, Decided(path, verdict, reason, list(events)))


def last_loss(tape: Indexed, path: str, until: int = END) -> tuple[int, DecisionEntry] | None:
    """The number of the last event that is missing, and what can be said of that."""
    gap = next(backwards(tape, "gap", last=until), None)
    hole = next((each for each in reversed(tape.holes()) if each.start <= until), None)
    if hole and (gap is None or gap.seq < hole.stop):
        reason = f"events #{hole.start} to #{hole[-1]} are missing from the recording"
        return hole[-1], derived(path, Verdict.NOT_RECORDED, reason)
    if gap and isinstance(gap.event, Gap):
        reason = f"{plural(gap.event.lost, 'event')} could not be stored ({gap.event.cause})"
        return gap.seq, derived(path, Verdict.NOT_RECORDED, reason, gap.seq)
    return None


def left_out(tape: Indexed, path: str) -> DecisionEntry | None:
    """Says so if the tape was exported for other files alone."""
    only = getattr(next(tape.select(Slice())).event, "only", ())
    reason = f"this cassette was exported only for {some(list(only))}"
    return derived(path, Verdict.NOT_RECORDED, reason) if only and path not in only else None


class FileRecord:
    """What a tape says of one file, up to the event `until`. Sweeps cover it if it is `listed`."""

    def __init__(self, tape: Indexed, path: str, until: int = END, listed: bool = True) -> None:
        self.path = path
        self._listed = listed
        self.decisions = list(tape.select(Slice(("decided",), path, last=until)))
        self.seen = next(backwards(tape, "seen", path=path, last=until), None)
        self._tape = tape
        self._until = until
        self._last_word: DecisionEntry | None = None
        self._stale: set[int] = set()
        for entry in self.decisions:
            match entry.event:
                case Decided(diagnostics=[]) as decided:
                    self._last_word = DecisionEntry(entry.seq, entry.at, decided)
                case Decided() as decided if is_about_older_text(decided):
                    self._stale.update(decided.events)

    def obstacle(self) -> DecisionEntry | None:
        """The recorded reason why the file is unchecked, unless a result has come since."""
        word = self._last_word
        if word is None or word.verdict is Verdict.CLEAN:
            return None
        cause = numbered(self._tape, max(word.decided.events, default=0))
        server = cause.event.server if cause and isinstance(cause.event, Unchecked) else ""
        return None if self._result_after(word.seq, server) else word

    def unchecked_change(self) -> DecisionEntry | None:
        if self.seen is None or self._result_after(self.seen.seq):
            return None
        if getattr(self.seen.event, "text", None) is None:
            return derived(self.path, Verdict.NEVER_SEEN, "the file is gone", self.seen.seq)
        reason = "no server has reported on its latest text yet"
        return derived(self.path, Verdict.NEVER_SEEN, reason, self.seen.seq)

    def nothing_found(self, sought: str) -> DecisionEntry:
        """Why the file has no diagnostic that is `sought`, such as "on line 9"."""
        if unknown := self.obstacle() or self.unchecked_change():
            return unknown
        if (result := self._result_after(0)) is None:
            return self._swept(0) or self._never_checked()
        if unreached := self.unreached():
            return unreached
        word = self._last_word
        if word and word.verdict is Verdict.CLEAN and word.seq == self.decisions[-1].seq:
            return word
        reason = f"the server checked the current text and reported nothing {sought}".strip()
        return derived(self.path, Verdict.CLEAN, reason, result.seq)

    def unreached(self) -> DecisionEntry | None:
        """Why the edits since the file's last result may have changed that unseen."""
        swept = self._swept(result.seq if (result := self._result_after(0)) else 0)
        return swept if swept and swept.verdict is Verdict.NOT_REACHED else None

    def _swept(self, since: int) -> DecisionEntry | None:
        found = self._listed and coverage_of(self._tape, self.path, since, self._until)
        return derived(self.path, *found) if found else None

    def _never_checked(self) -> DecisionEntry:
        query = next(backwards(self._tape, "query", path=self.path, last=self._until), None)
        if query is None:
            reason = "this session has no record of an edit, a query or a check of it"
            return derived(self.path, Verdict.NEVER_SEEN, reason)
        if getattr(query.event, "disabled", False):
            return derived(self.path, Verdict.DISABLED, "LSPTAPE_DISABLE was set", query.seq)
        reason = "it was queried, but no server has reported on it"
        return derived(self.path, Verdict.NEVER_SEEN, reason, query.seq)

    def _result_after(self, seq: int, server: str = "") -> Entry | None:
        for entry in backwards(self._tape, "checked", path=self.path, first=seq, last=self._until):
            is_theirs = isinstance(entry.event, Checked) and server in ("", entry.event.server)
            if is_theirs and entry.seq not in self._stale:
                return entry
        return None
