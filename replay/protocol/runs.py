"""A tape's traffic, split into the runs of its servers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ..errors import UnreadableTape, UsageError
from ..model import events
from ..model.events import Entry

# SIGHUP, SIGINT, SIGKILL, SIGPIPE and SIGTERM.
_STOP_SIGNALS = 1, 2, 9, 13, 15


def is_stop_signal(status: int) -> bool:
    """Whether a process, or the shell around it, says that it was stopped from outside."""
    return (-status if status < 0 else status - 128) in _STOP_SIGNALS


def is_unasked_failure(ending: events.ServerExited) -> bool:
    """Whether a proxied server exited with an error while its client was still there."""
    return bool(ending.status) and ending.cause != events.ENDED_BY_CLIENT


@dataclass
class Run:
    """One server process, from its start to its end.

    Only a proxy's tape has the `whole` conversation. An agent's has the excerpt that explains its
    session, partly out of order, and with it each text that was `seen` on disk.
    """

    server: str
    root: str
    whole: bool
    entries: list[Entry] = field(default_factory=list)

    @cached_property
    def crash(self) -> int | None:
        """The server's exit status, if a whole run shows that nobody ended it."""
        for entry in self.entries if self.whole else ():
            match entry.event:
                case events.Sent(method="shutdown" | "exit"):
                    break
                case events.ServerExited() if is_unasked_failure(entry.event):
                    return entry.event.status
        return None


def chosen_servers(labels: Collection[str], server: str | None) -> list[str]:
    """The instances of the server with that name or label. With none, there must be only one."""
    names = sorted({events.server_name(label) for label in labels})
    chosen = [label for label in labels if server in (None, label, events.server_name(label))]
    if not names:
        raise UsageError("the cassette holds no server's traffic")
    if not chosen or (server is None and len(names) > 1):
        choices = ", ".join(filter(str.isprintable, names))
        raise UsageError(f"pick a server of the cassette with --server: {choices}")
    return chosen


def read_runs(tape: Iterable[Entry]) -> list[Run]:
    """In the order of their starts. Refuses a tape that has lost events."""
    root, whole = "", False
    runs: list[Run] = []
    running: dict[str, Run] = {}
    on_disk: dict[str, Entry] = {}
    for entry in tape:
        match event := entry.event:
            case events.Started():
                root, whole = event.root, event.role == "proxy"
            case events.Gap():
                raise UnreadableTape(f"the recording lost {event.lost} events before #{entry.seq}")
            case events.Seen() if not whole:
                on_disk[event.path] = entry
                for run in running.values():
                    run.entries.append(entry)
            case (
                events.ServerStarted() | events.Message() | events.Garbled() | events.ServerExited()
            ):
                if isinstance(event, events.ServerStarted) or event.server not in running:
                    runs.append(Run(event.server, root, whole, [*on_disk.values()]))
                    running[event.server] = runs[-1]
                running[event.server].entries.append(entry)
    return runs
