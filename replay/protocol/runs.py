"""A tape's traffic, split into the runs of its servers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..errors import UnreadableTape
from ..model import events
from ..model.events import Entry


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
