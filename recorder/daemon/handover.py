"""What a daemon leaves to the next, so that a stop between two steps loses nothing.

It decides only what servers are asked, so it is on no tape.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from ..client.places import Places
from ..workspace.disk import Change
from .claims import Claim
from .ripples import Backlog

MAX_CHANGES = 50
MAX_CLAIMS = 1000
MAX_SESSIONS = 20


class Handover(msgspec.Struct, omit_defaults=True):
    unclaimed: list[Change] = []
    claims: list[Claim] = []
    # By session.
    backlogs: dict[str, Backlog] = {}


def leave(places: Places, handover: Handover) -> None:
    """Keeps the latest of each kind."""
    backlogs = [each for each in handover.backlogs.items() if any(each[1])]
    kept = Handover(
        [change for change in handover.unclaimed if change.before is not None][-MAX_CHANGES:],
        handover.claims[-MAX_CLAIMS:],
        dict(backlogs[-MAX_SESSIONS:]),
    )
    if kept != Handover():
        with suppress(OSError, UnicodeError):
            _file(places).touch(0o600)
            _file(places).write_bytes(msgspec.json.encode(kept))


def take(places: Places) -> Handover:
    try:
        data = _file(places).read_bytes()
        _file(places).unlink()
        return msgspec.json.decode(data, type=Handover)
    except (OSError, msgspec.DecodeError):
        return Handover()


def _file(places: Places) -> Path:
    return Path(places.folder, "handover.json")
