"""An answer counts as delivered only once its client says that it wrote it out."""

import asyncio

from lsptape.recorder.store.live_tape import LiveTape
from lsptape.replay.model import events


class PendingOffer:
    """An offer on its way to a client."""

    def __init__(self, tape: LiveTape, call: int) -> None:
        self._tape = tape
        self._call = call
        self._expiry: asyncio.TimerHandle | None = None

    def expire_in(self, seconds: float) -> None:
        self._expiry = asyncio.get_running_loop().call_later(seconds, self.settle, False)

    def settle(self, confirmed: bool) -> None:
        if self._expiry:
            self._expiry.cancel()
        if self._call in self._tape.state.offers:
            self._tape.record((events.Confirmed if confirmed else events.Abandoned)(self._call))
