"""A recording's checksums of its project's files, and how today's files differ from them."""

from collections.abc import Iterator, Sequence

from ..cassette.placeholders import PLACEHOLDER, is_masked_form
from ..model.events import ABSENT, ANY_TEXT, Checksums
from ..protocol import sync
from .disk import DiskState
from .exchanges import NEW_TEXT, Exchange

# A client that does not wait for its server has written its next files within this time.
BURST_SECONDS = 0.1


class RecordedDisk:
    """The `states` of a project in one recording, as far as its messages depended on them."""

    def __init__(self) -> None:
        self.states: list[Checksums] = []
        self._opened: set[str | None] = set()
        # The latest notifications, if the client has not paused or heard anything since.
        self._burst: list[Exchange] = []

    @property
    def latest(self) -> Checksums:
        return self.states[-1] if self.states else {}

    def on_client(self, exchange: Exchange, news: Checksums | None) -> None:
        self._burst = [each for each in self._burst if exchange.at - each.at < BURST_SECONDS]
        if news is not None:
            self.states.append(self.latest | news)
            exchange.taken = [path for path, checksum in news.items() if checksum]
            for earlier in self._burst:  # The recorder may have looked just before a write.
                earlier.disks = [*earlier.disks, self.latest]
        if exchange.method == sync.WATCHED:  # When a watcher reports is a matter of timing.
            exchange.disks = self.states
        else:
            exchange.disks = self.states[-1:]
            self._burst += [] if exchange.is_request else [exchange]
        if exchange.method == NEW_TEXT:
            self._opened.add(exchange.path)

    def on_server(self, cause: Exchange | None, named: Checksums | None) -> None:
        self._burst = []
        if cause and named:
            cause.named = cause.named | named

    def changes(self, then: Exchange, live: Exchange, look: DiskState) -> list[str]:
        """How the files differ that a recorded exchange depended on."""
        # A file may have counted then for what it has now lost, such as a global declaration.
        found = dict(differing(then.disks, look.checksums | look.checksums_of(then.taken)))
        found |= differing([then.named], look.checksums_of(then.named))
        return [
            file_change(path, *pair)
            for path, pair in sorted(found.items())
            if not (path in then.texts and path in live.texts)
            # Whether another test's own file is there yet depends on the order of the tests.
            if ABSENT not in pair or not (look.is_partial or path in self._opened)
        ]


def differing(states: Sequence[Checksums], now: Checksums) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each file that is as in none of the states, with a checksum from those and its own."""
    for path, checksum in now.items() - states[-1].items() if states else ():
        if not checksum and PLACEHOLDER.search(path):
            continue  # No file is on disk under its masked name.
        recorded = [
            state.get(path) or (_under_mask(state, path) if checksum else ABSENT)
            for state in states
        ]
        if checksum not in recorded and not (checksum and ANY_TEXT in recorded):
            yield path, (max(recorded), checksum)


def _under_mask(state: Checksums, path: str) -> str:
    """The checksum of a file whose name was masked, if it is that."""
    return next((state[name] for name in state if is_masked_form(name, path)), ABSENT)


def file_change(path: str, recorded: str, now: str) -> str:
    if recorded == ABSENT:
        return f"{path} is new on disk"
    return f"{path} is gone from disk" if now == ABSENT else f"{path} has changed on disk"
