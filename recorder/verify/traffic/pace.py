"""How long to wait for a live server, so that it has got as far as the recorded one had."""

import time
from collections.abc import Callable

from .live import LiveServer

TIMEOUT_SECONDS = 20
# A server that has done nothing for so long has nothing more to say. gopls waits 1 s to analyse.
QUIET_SECONDS = 1.5
# After a pause this long, the recorded server is taken to have been idle.
_LONG_PAUSE_SECONDS = 1
_IDLE_SECONDS = 0.3


class Pace:
    def __init__(self, live: LiveServer, start: float, timeout: float | None) -> None:
        self._live = live
        self._timeout = TIMEOUT_SECONDS if timeout is None else timeout
        # The latest point that both have reached, in recorded time and in live time.
        self._reached = start, time.time()

    def reach(self, at: float) -> None:
        self._reached = max(at, self._reached[0]), time.time()

    def limit(self, took: float) -> float:
        """How long to wait for what took so many seconds in the recording."""
        return self._timeout + 2 * took

    async def pause_until(self, at: float, found_idle: bool = False) -> None:
        """Keeps the recorded pause, while the server works. If it was idle then, it must be now."""
        live, (recorded_at, live_at) = self._live, self._reached
        await live.until(lambda: False, at - recorded_at - (time.time() - live_at), QUIET_SECONDS)
        if at - recorded_at >= _LONG_PAUSE_SECONDS:
            await live.until(lambda: False, self._timeout, _IDLE_SECONDS)
        if found_idle:
            await self.while_it_works(lambda: not live.conversation.capabilities.indexing)

    async def wait(self, condition: Callable[[], object], took: float) -> None:
        """Waits for what must come. A server that has let the time run out gets little more."""
        if not await self._live.until(condition, self.limit(took)):
            self._timeout = min(self._timeout, QUIET_SECONDS)

    async def while_it_works(self, condition: Callable[[], object], took: float = 0) -> None:
        """Waits for what may come, until the server has gone quiet."""
        await self._live.until(condition, self.limit(took), max(QUIET_SECONDS, 2 * took))
