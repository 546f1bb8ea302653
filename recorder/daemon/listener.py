"""The daemon's socket, and its life from first command to idle exit."""

import asyncio
import gc
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ...replay.errors import LsptapeError
from ..client.places import Places, remove
from . import requests
from .backlog import Backlog
from .builds import Build
from .engine import Engine
from .requests import Reply, Request, SessionRequest
from .session import PendingOffer

IDLE_SECONDS = 30 * 60
UPKEEP_SECONDS = 1
HEARTBEAT_SECONDS = 1
CONFIRM_SECONDS = 5
MAX_REQUEST_BYTES = 4 * 1024 * 1024


def serve(places: Places, lock: int, on_listening: Callable[[], None]) -> None:
    gc.freeze()  # The libraries' objects would be walked at every full collection.
    gc.set_threshold(20_000)
    asyncio.new_event_loop().run_until_complete(Listener(places, lock).run(on_listening))


class Listener:
    def __init__(self, places: Places, lock: int) -> None:
        self._places = places
        self._lock = os.fstat(lock)
        self._build = Build(sys.path)
        self._backlog = Backlog(places)
        # Held open, so that a folder made in its place cannot get the same inode.
        self._root = os.fstat(os.open(places.root, os.O_RDONLY))
        self._leaving = asyncio.Event()
        self._used_at = time.monotonic()
        self._conversations: set[asyncio.Task[None]] = set()

    async def run(self, on_listening: Callable[[], None]) -> None:
        for each in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(each, self._leaving.set)
        self._engine = Engine(self._places)
        await self._engine.open()
        server = await asyncio.start_unix_server(
            self._accept, self._places.socket, limit=MAX_REQUEST_BYTES
        )
        os.chmod(self._places.socket, 0o600)
        self._socket = os.stat(self._places.socket)
        on_listening()
        while self._is_needed():
            await self._engine.stop_idle()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), UPKEEP_SECONDS)
        server.close()
        if _is_still(self._places.socket, self._socket):
            remove(self._places.socket)
        for conversation in self._conversations:
            conversation.cancel()
        await asyncio.gather(*self._conversations, return_exceptions=True)
        await self._engine.close()

    def _is_needed(self) -> bool:
        return (
            not self._leaving.is_set()
            and time.monotonic() - self._used_at < IDLE_SECONDS
            and self._has_its_root()
            and _is_still(self._places.socket, self._socket)
            and _is_still(self._places.lock, self._lock)
        )

    def _has_its_root(self) -> bool:
        """The watcher and the servers would not follow to a folder made in its place."""
        return _is_still(self._places.root, self._root)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        conversation = asyncio.create_task(self._converse(reader, writer))
        self._conversations.add(conversation)
        conversation.add_done_callback(self._conversations.discard)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        env: dict[str, str] = {}
        offer: PendingOffer | None = None
        try:
            while line := await reader.readline():
                self._used_at = time.monotonic()
                request = self._read(line)
                if offer:
                    offer.settle(confirmed=isinstance(request, requests.Confirm))
                    offer = None
                if self._leaving.is_set():
                    break
                if isinstance(request, requests.Confirm):
                    continue
                if isinstance(request, Reply):
                    answer = request
                else:
                    env = request.env or env
                    answer, offer = await self._answer(request, env, writer)
                writer.write(msgspec.json.encode(answer) + b"\n")
                if offer:
                    offer.expire_in(CONFIRM_SECONDS)
        except (ConnectionError, ValueError):  # Gone, or a request over the limit.
            pass
        finally:
            if offer:
                offer.settle(confirmed=False)
            writer.close()

    def _read(self, line: bytes) -> Request | Reply:
        """Decodes a request. One from a client of a later build makes this daemon leave."""
        try:
            request = requests.decode(line)
        except msgspec.DecodeError as error:
            if not self._build.is_installed():
                self._leaving.set()
            return Reply(f"lsptape: bad request: {error}", 2)
        is_outdated = request.build and self._build.gives_way_to(request.build, request.import_path)
        if is_outdated or not self._has_its_root():
            self._leaving.set()
        return request

    async def _answer(
        self, request: Request, env: dict[str, str], writer: asyncio.StreamWriter
    ) -> tuple[Reply, PendingOffer | None]:
        heartbeat = asyncio.create_task(_beat(writer))
        try:
            if isinstance(request, SessionRequest):
                await self._backlog.take_up(request.session, lambda kept: self._handle(kept, env))
            if request.id in self._backlog.taken:
                return Reply(), None
            return await self._handle(request, env)
        finally:
            heartbeat.cancel()

    async def _handle(
        self, request: Request, env: dict[str, str]
    ) -> tuple[Reply, PendingOffer | None]:
        try:
            return await self._engine.handle(request, env)
        except LsptapeError as error:
            return Reply(f"lsptape: {error}", error.exit_code), None
        except Exception as error:  # One failed request must not end the others.
            traceback.print_exc()
            cause = f"lsptape: internal error ({error!r}); see {self._places.daemon_output}"
            return Reply(cause, 1), None


def _is_still(path: str, file: os.stat_result) -> bool:
    try:
        return os.path.samestat(file, os.stat(path))
    except OSError:
        return False


async def _beat(writer: asyncio.StreamWriter) -> None:
    """Lets a client tell a long wait from a hung daemon."""
    while True:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        if not writer.is_closing():
            writer.write(b"\n")
