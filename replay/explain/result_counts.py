"""How many diagnostics a server's result holds, which only the traffic before it says."""

from msgspec import ValidationError

from ..fold import results, traffic
from ..fold.state import State
from ..model.diagnostic import SEVERITY_NAMES
from ..model.events import Checked, Entry, Received, Sent, ServerReady


class ResultCounter:
    """Follows a tape's traffic with the fold's own code, and none of its rules."""

    def __init__(self) -> None:
        self._state = State()

    def add(self, entry: Entry) -> dict[str, int] | None:
        """The counts by severity, if the event is a result whose messages came by here."""
        self._state.seq = entry.seq
        match entry.event:
            case Sent():
                traffic.on_sent(self._state, entry.event)
            case Received():
                traffic.on_received(self._state, entry.event)
            case ServerReady():
                traffic.on_server_ready(self._state, entry.event)
            case Checked():
                return self._count(entry.event)
        return None

    def _count(self, result: Checked) -> dict[str, int] | None:
        try:
            messages = [each.message for each in traffic.take_result(self._state, result)]
            found = results.read(self._state, result.server, [*messages, *result.added], "")
        except (LookupError, ValidationError):
            return None
        severities = [diagnostic.severity for diagnostic in found]
        return {name.lower(): severities.count(each) for each, name in SEVERITY_NAMES.items()}
