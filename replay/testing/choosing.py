"""Which recorded exchange answers a live one, and what to say when none does.

All the recorded starts of a server form one pool. A live start follows those that have asked the
most of what it asks, so it need not come in their order, nor ask all that one of them did.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from . import matching
from .disk import DiskState
from .exchanges import NEW_TEXT, Exchange
from .matching import fingerprint, parameter_differences, same_texts, text_differences
from .recording import Recording

_MAX_DIFFERENCES = 3

Found = tuple[Recording, Exchange]


class Miss(Exception):
    pass


class ChangedFile(Miss):
    """The message was recorded, but with other files on disk."""


class Pool:
    """Recordings, and what has been played of them by any start."""

    def __init__(self, recordings: Iterable[Recording]) -> None:
        self.recordings = sorted(recordings, key=lambda each: each.started_at)
        self.played: set[Exchange] = set()
        self.starts = Counter[Recording]()
        self.by_question: dict[object, list[Found]] = defaultdict(list)
        self.by_method: dict[str, list[Found]] = defaultdict(list)
        for recording in self.recordings:
            for exchange in recording.exchanges:
                self.by_question[_question(exchange)].append((recording, exchange))
                self.by_method[exchange.method].append((recording, exchange))

    @property
    def methods(self) -> set[str]:
        """The methods that either side used in any recording."""
        exchanges = [each for recording in self.recordings for each in recording.exchanges]
        effects = (effect.message["method"] for each in exchanges for effect in each.effects)
        return {*map(str, effects), *(str(each.message["method"]) for each in exchanges)}

    def unplayed(self) -> list[str]:
        """A line for each recording with answers or texts that no start has asked for."""
        lines = []
        for recording in self.recordings:
            left = [
                exchange
                for exchange in recording.exchanges
                if exchange not in self.played and exchange.method != "shutdown"
                if exchange.was_answered or exchange.method == NEW_TEXT
            ]
            if left:
                more = f", and {len(left) - 1} more" if len(left) > 1 else ""
                lines.append(f"never played: {left[0].subject}, {cite(recording, left[0])}{more}")
        return lines


class Chooser:
    """For one live start. Each answer is given as often as it was recorded, unless `repeat`."""

    def __init__(self, pool: Pool, eligible: list[Recording], project: str, repeat: bool) -> None:
        self._pool, self._project, self._repeat = pool, project, repeat
        # How many of this start's messages each recording has, and the last of those.
        self._hits = dict.fromkeys(eligible, 0)
        self._places = dict.fromkeys(eligible, 0)
        self._spent: set[Exchange] = set()

    def choose(self, live: Exchange, look: DiskState | None) -> Found:
        matches = self._matches(live)
        if not matches:
            raise Miss(self._nearest(live))
        if look:
            matches = self._with_same_files(matches, live, look)
        choices = [
            (recording, exchange)
            for recording, exchanges in matches.items()
            if (exchange := self._take(recording, exchanges, live))
        ]
        if not choices:
            recording, exchanges = min(matches.items(), key=lambda each: self._distance(each[0]))
            raise Miss(
                f"the recordings of this {live.method} are used up: the last was "
                f"{cite(recording, exchanges[-1])}; --repeat gives it again"
            )
        nearest = min(self._distance(recording) for recording, _ in choices)
        choices = [each for each in choices if self._distance(each[0]) == nearest]
        if any(exchange.crash for _, exchange in choices):  # As a crash and its restart, in turn.
            return min(choices, key=lambda each: self._pool.starts[each[0]])
        # Where one start ended before all had come, another may have waited.
        return min(
            choices,
            key=lambda each: (
                _quality(each[1]),
                _other_files_differing(each[1], live) * live.is_request,
                -len(each[1].pushes),
                -len(each[1].effects) * (not live.is_request or live.method == "initialize"),
                self._pool.starts[each[0]],
            ),
        )

    def is_being_typed(self, live: Exchange) -> bool:
        """Whether a text lies between two recorded ones, as when keys are batched otherwise."""
        path = live.path or ""
        for recording in self._hits:
            texts = (e.texts[path] for e in recording.exchanges if e.subject == live.subject)
            for before, after in pairwise(texts):
                if matching.is_on_the_way(before, live.texts[path], after):
                    return True
        return False

    def end(self) -> None:
        """Lets the next start that asks the same follow another recording, if there is one."""
        if self._hits:
            starts = self._pool.starts
            starts[min(self._hits, key=lambda each: (self._distance(each), starts[each]))] += 1

    def _distance(self, recording: Recording) -> tuple[int, bool]:
        return -self._hits[recording], recording.project != self._project

    def _matches(self, live: Exchange) -> dict[Recording, list[Exchange]]:
        # A notification needs only its own file's text, if the others' are not to be had.
        own = {path: text for path, text in live.texts.items() if path == live.path}
        for texts in [live.texts] if live.is_request else [live.texts, own]:
            for candidates in self._pool.by_question.get(_question(live), ()), self._alike(live):
                matches = defaultdict(list)
                for recording, exchange in candidates:
                    is_servable = recording in self._hits and not exchange.obstacle(live)
                    if is_servable and same_texts(exchange.texts, texts):
                        matches[recording].append(exchange)
                if matches:
                    return matches
        return {}

    def _with_same_files(
        self, matches: dict[Recording, list[Exchange]], live: Exchange, look: DiskState
    ) -> dict[Recording, list[Exchange]]:
        changes = {
            (recording, exchange): recording.disk.changes(exchange, live, look)
            for recording, exchanges in matches.items()
            for exchange in exchanges
        }
        same = defaultdict(list)
        for recording, exchange in (found for found in changes if not changes[found]):
            same[recording].append(exchange)
        if not same:
            nearest = min(changes, key=lambda each: (self._distance(each[0]), len(changes[each])))
            raise ChangedFile(no_match(live.subject, cite(*nearest), changes[nearest]))
        return same

    def _alike(self, live: Exchange) -> Iterator[Found]:
        """The slow way, which sees through masks, and finds a file that one side has not opened."""
        for found in self._pool.by_method.get(live.method, ()):
            if not any(parameter_differences(found[1].parameters, live.parameters)):
                yield found

    def _take(
        self, recording: Recording, matches: list[Exchange], live: Exchange
    ) -> Exchange | None:
        """Spends the next of a recording's matches, and gives the best one to stand for it.

        That has an answer, and was made with the other files as they are now.
        """
        self._hits[recording] += 1
        differing = {exchange: _other_files_differing(exchange, live) for exchange in matches}
        fresh = [exchange for exchange in matches if exchange not in self._spent]
        if fresh:
            place = self._places[recording]
            taken = min(
                fresh,
                key=lambda each: (
                    differing[each],
                    each.held != live.held,
                    # A server pushes what an edit changes, and that depends on the text before it.
                    each.before != live.before,
                    each.seq < place,
                    each.seq,
                ),
            )
            self._spent.add(taken)
            self._pool.played.add(taken)
            self._places[recording] = taken.seq
        elif self._repeat or not live.is_request:
            taken = matches[-1]
        else:
            return None
        return min(matches, key=lambda e: (_quality(e), differing[e], abs(e.seq - taken.seq)))

    def _nearest(self, live: Exchange) -> str:
        kin = [each for each in self._pool.by_method.get(live.method, ()) if each[0] in self._hits]
        if not kin:
            from difflib import get_close_matches

            recorded = (each for recording in self._hits for each in recording.exchanges)
            methods = sorted({each.subject for each in recorded if each.is_request})
            closest = ", ".join(get_close_matches(live.subject, methods, cutoff=0))
            return f"{live.subject} was never recorded; the nearest that were: {closest}"

        def distance(found: Found) -> tuple[int, tuple[int, bool], int]:
            recording, exchange = found
            fields = sum(1 for _ in parameter_differences(exchange.parameters, live.parameters))
            files = sum(live.texts.get(path, text) != text for path, text in exchange.texts.items())
            then, now = (each.texts.get(each.path or "", "") for each in (exchange, live))
            changed = max(len(then), len(now)) - matching.shared_length(then, now)
            return fields + files, self._distance(recording), changed

        recording, nearest = min([k for k in kin if k[1].path == live.path] or kin, key=distance)
        field = "the file" if isinstance(live.parameters, str) else "params"
        differences = [
            *text_differences(nearest.texts, live.texts),
            *parameter_differences(nearest.parameters, live.parameters, field),
        ] or [nearest.obstacle(live)]
        return no_match(live.subject, cite(recording, nearest), differences)


def no_match(subject: str, nearest: str, differences: list[str]) -> str:
    how = "; ".join(differences[:_MAX_DIFFERENCES])
    return f"no recording matches {subject}; the nearest is {nearest}, but {how}"


def cite(recording: Recording, exchange: Exchange) -> str:
    return f"event #{exchange.seq}" + (f" of {recording.name}" if recording.name else "")


def _question(exchange: Exchange) -> object:
    text = exchange.texts.get(exchange.path or "")
    return exchange.method, fingerprint(exchange.parameters), text


def _other_files_differing(recorded: Exchange, live: Exchange) -> int:
    """A file that only one side has open may have been edited there, so it counts."""
    return len({path for path, _ in recorded.texts.items() ^ live.texts.items()} - {live.path})


def _quality(exchange: Exchange) -> int:
    """An answer is best. Then comes the server's own "ask again", and then nothing."""
    if exchange.was_answered or exchange.crash or not exchange.is_request:
        return 0
    return 1 if exchange.reply else 2
