"""Naming a moment of a session by its turn."""

from ..errors import UsageError
from ..model.events import Abandoned, Call, Confirmed, Decided, Offered, Turn
from ..model.index import Indexed, Slice
from ..render.text import plural


def end_of_turn(tape: Indexed, number: int) -> int:
    """The last event that the turn caused. Turns count from 1, or back from -1."""
    turns = [
        (e.seq, e.event.call) for e in tape.select(Slice(("turn",))) if isinstance(e.event, Turn)
    ]
    if not 0 < abs(number) <= len(turns):
        raise UsageError(f"there is no turn {number}: the session has {plural(len(turns), 'turn')}")
    start, call = turns[number - 1 if number > 0 else number]

    end, settled = start, False
    for entry in tape.select(Slice(first=start + 1)):
        match entry.event:
            case Decided() if settled:
                end = entry.seq
            case _ if settled:
                break
            case Offered(call=answered, text=text) if answered == call:
                end, settled = entry.seq, not text
            case Confirmed(call=answered) | Abandoned(call=answered) if answered == call:
                end, settled = entry.seq, True
            case Call() if end > start:  # The client has not confirmed, and the agent went on.
                break
    return end
