"""One start of a served server: messages and the time go in, and messages come out."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from ..model.events import Json
from ..protocol import sync
from ..protocol.libraries import EXTERNAL
from ..render.text import one_line
from .choosing import ChangedFile, Chooser, Found, Miss, Pool, cite, no_match
from .disk import ClientDisk
from .exchanges import NEW_TEXT, ClientState, Effect, Exchange
from .faults import CRASH_STATUS, NO_FAULTS, Faults
from .ignore_rules import Excludes, no_excludes
from .locator import Locator
from .matching import argument_distance, difference, meaning, parameter_differences
from .outbox import Outbox, Outgoing
from .paths import PathNames
from .project import MAX_FILES
from .recording import Recording, setup
from .scripts import PATIENCE_SECONDS, ScriptWriter, answer_to
from .translation import Translator

CANCELLED, CONTENT_MODIFIED, REQUEST_FAILED = -32800, -32801, -32803
_ERROR_MESSAGE = 1
# Whether these are sent is a matter of timing.
_OPTIONAL = {"initialized", "exit", sync.CLOSE, sync.WATCHED}
# The client's answers to these change what a server says next.
_CONSULTATIONS = ("workspace/configuration", "window/showMessageRequest")


class Options(NamedTuple):
    """With `same_client`, other settings or notifications than the recorded ones are a miss too."""

    repeat: bool = False
    faults: Faults = NO_FAULTS
    maps: Mapping[str, str] = {}
    same_client: bool = False


class Start(NamedTuple):
    """How the client started its server. Without `arguments`, any will do."""

    cwd: str
    env: Mapping[str, str]
    arguments: list[str] | None = None
    excludes: Excludes = no_excludes


class _Unanswered(NamedTuple):
    """A request or text that becomes a miss, unless the client moves on by the deadline."""

    live: Exchange
    since: float
    waited: float
    complaint: str
    # The recorded request that had no answer either.
    found: Found | None = None

    @property
    def deadline(self) -> float:
        """When it becomes a miss. `waited` is how long the recorded client waited."""
        return self.since + self.waited + PATIENCE_SECONDS


class Playback:
    """`tell` gets each line for the server's stderr. The misses among them are kept in `misses`."""

    def __init__(
        self, pool: Pool, options: Options, start: Start, tell: Callable[[str], None]
    ) -> None:
        self.exit_status: int | None = None
        self.misses: list[str] = []
        self._pool, self._options, self._start, self._tell = pool, options, start, tell
        self._faults = options.faults
        self._outbox = Outbox()
        self._now = 0.0
        self._is_shut_down = False
        self._unanswered: list[_Unanswered] = []
        distances = {each: self._argument_distance(each) for each in pool.recordings}
        self._distance = min(distances.values(), default=(0, 0))
        self._started_alike = [each for each in distances if distances[each] == self._distance]
        self._begin({})

    def plain_run(self) -> Recording | None:
        """The recording of this start if it is no session, as with `--version`. May miss."""
        if not self._pool.recordings:
            raise Miss("there is no recording of this server")
        if self._distance[0]:
            nearest = self._started_alike[0]
            how = difference("the list of arguments", nearest.command[1:], self._start.arguments)
            raise Miss(no_match("this start", nearest.name, [how]))
        if any(each.exchanges for each in self._started_alike):
            return None
        return next((each for each in self._started_alike if each.status is not None), None)

    def receive(self, message: Json, now: float = 0) -> list[Json]:
        self._now = now
        match message:
            case {"method": str(method)} if method in self._faults.crash:
                self._outbox.add([Outgoing(CRASH_STATUS, now + self._faults.delay.get(method, 0))])
            case {"method": "$/cancelRequest", "params": {"id": request}}:
                self._cancel(request)
            case {"method": str(method)} if "id" in message or not method.startswith("$/"):
                self._on_client(method, message)
            case _ if asked := self._scripts.asked.answered_by(message):
                self._on_answer(*asked, message)
        return self.advance(now)

    @property
    def next_due(self) -> float | None:
        times = [self._outbox.next_due, *(each.deadline for each in self._unanswered)]
        return min((time for time in times if time is not None), default=None)

    def advance(self, now: float) -> list[Json]:
        """What has become due."""
        self._now = now
        for late in self._release(lambda each: each.deadline <= now):
            self._refuse(late.live, late.complaint)
        said = []
        for what in self._outbox.take(now):
            if self.exit_status is not None:
                break
            if isinstance(what, int):
                self.exit_status = what
            else:
                said.append(what)
        return said

    def close(self) -> list[Json]:
        """The client has gone, or will hear no more than this."""
        self._stop_waiting()
        self._chooser.end()
        return self.advance(self._now)

    def miss(self, complaint: str) -> str:
        self.misses.append(complaint := f"lsptape serve: {one_line(complaint)}")
        self._tell(complaint)
        return complaint

    def _argument_distance(self, recording: Recording) -> tuple[int, int]:
        if self._start.arguments is None or not recording.is_a_clients:
            return 0, 0
        return argument_distance(recording.command[1:], self._start.arguments)

    def _begin(self, initialize: Json) -> None:
        """The client's folders stand for the recorded ones."""
        self._client = ClientState(paths := PathNames.of_client(initialize, self._start.cwd))
        eligible = self._eligible(initialize) if initialize else self._started_alike
        known = {path for each in eligible for path in each.disk.latest}
        self._disk = ClientDisk(self._client, self._start.excludes, known)
        self._has_checksums = any(each.disk.states for each in eligible)
        are_several = initialize and len({each.project for each in eligible}) > 1
        project = self._disk.project.overall_checksum() if are_several else ""
        self._chooser = Chooser(self._pool, eligible, project, self._options.repeat)
        programs = dict.fromkeys(each.program for each in eligible)
        locator = Locator(self._options.maps, self._start.env, paths.root, programs, self._note)
        self._translator = Translator(self._client, initialize, locator)
        self._scripts = ScriptWriter(self._client, self._translator, self._faults.pace)
        for name, folder in self._options.maps.items():
            self._client.paths.add(folder, f"{EXTERNAL}/{name}")

    def _eligible(self, initialize: Json) -> list[Recording]:
        """The recordings that were set up most like this start."""
        recordings, root = self._started_alike, self._client.paths.root
        if recordings and not recordings[0].is_a_clients:  # An agent's has one for each project.
            return [max(recordings, key=lambda each: _likeness(each.paths.root, root))]
        capabilities, options = setup(initialize, self._client.paths)
        differences = {
            each: [*parameter_differences(each.options, options, "params.initializationOptions")]
            for each in recordings
            if each.exchanges
        }
        for each, found in differences.items() if self._options.same_client else ():
            found += parameter_differences(each.capabilities, capabilities, "params.capabilities")
        nearest = sorted(differences, key=lambda each: len(differences[each]))
        if nearest and (how := differences[nearest[0]]) and self._options.same_client:
            self.miss(no_match("initialize", cite(nearest[0], nearest[0].exchanges[0]), how))
        alike = [each for each in nearest if not differences[each]] or nearest
        return [each for each in alike if each.capabilities == capabilities] or alike

    def _note(self, sentence: str) -> None:
        self._tell(f"lsptape serve: {one_line(sentence)}")

    def _on_client(self, method: str, message: Json) -> None:
        if method == "initialize":
            self._begin(message)
        elif method in ("shutdown", "exit"):
            self._stop_waiting()
        self._translator.learn(message)
        # A client that goes on talking is not stuck on a request, as with a long poll.
        self._unanswered = [
            each._replace(since=self._now) if each.live.is_request else each
            for each in self._unanswered
        ]
        live = self._client.receive(message)
        live.is_same_client = self._options.same_client
        if live.is_request and live.is_same_client:
            live.compare_with_disk(self._client.paths.root)
        if method == sync.CHANGE:
            self._on_change(live)
        try:
            recording, exchange = self._choose(live)
        except ChangedFile as miss:
            self._refuse(live, str(miss))
        except Miss as miss:
            self._on_miss(live, str(miss))
        else:
            self._play(recording, exchange, live)
        self._is_shut_down |= method == "shutdown"
        if method == "exit":
            self._send(live, [Outgoing(0 if self._is_shut_down else 1, self._now)])

    def _choose(self, live: Exchange) -> Found:
        """Files that differ get a second look, as the client may be writing them just now."""

        def attempt() -> Found:
            look = self._disk.look(live) if self._has_checksums else None
            if look and self._disk.project.is_too_large:
                look, self._has_checksums = None, False
                self._note(f"the project has over {MAX_FILES:,} files, so they are not compared")
            return self._chooser.choose(live, look)

        if not self.misses:
            with suppress(ChangedFile):
                return attempt()
            self._disk.settle()
        return attempt()

    def _on_change(self, live: Exchange) -> None:
        """A text that was being typed is out of date now, and so is what was asked about it."""
        if any(each.live.subject == live.subject for each in self._unanswered):
            for each in self._release(lambda each: each.live.is_request):
                self._fail(each.live, CONTENT_MODIFIED, "content modified")
            self._release(lambda each: each.live.subject == live.subject)

    def _on_miss(self, live: Exchange, complaint: str) -> None:
        is_typing = any(not each.live.is_request for each in self._unanswered)
        is_expected = self._options.same_client and live.method not in _OPTIONAL
        if live.method == "shutdown":  # A recording need not have come to its end.
            reply = {"jsonrpc": "2.0", "id": live.message.get("id"), "result": None}
            self._send(live, [Outgoing(reply, self._now)])
        elif (live.is_request and is_typing) or (
            live.method == NEW_TEXT
            and live.message["method"] == sync.CHANGE
            and self._chooser.is_being_typed(live)
        ):
            self._unanswered.append(_Unanswered(live, self._now, 0, complaint))
        elif live.is_request or live.method == NEW_TEXT or is_expected:
            self._refuse(live, complaint)

    def _refuse(self, live: Exchange, complaint: str) -> None:
        complaint = self.miss(complaint)
        if live.is_request:
            self._fail(live, REQUEST_FAILED, complaint)
        else:
            params = {"type": _ERROR_MESSAGE, "message": complaint}
            notice = {"jsonrpc": "2.0", "method": "window/showMessage", "params": params}
            self._outbox.add([Outgoing(notice, self._now)])

    def _fail(self, live: Exchange, code: int, message: str) -> None:
        self._outbox.add([Outgoing(_error(live.message["id"], code, message), self._now)])

    def _cancel(self, request: Any) -> None:
        """A request that was cancelled when it was recorded too gets the reply that it got then."""
        match self._release(lambda each: each.live.message.get("id", ()) == request):
            case [_Unanswered(live=live, found=(recording, then))] if then.late_reply:
                reply = self._scripts.reply(recording, then, live, then.late_reply)
                self._send(live, [Outgoing(reply, self._now)])
            case released if released or self._outbox.withdraw_reply(request):
                self._outbox.add([Outgoing(_error(request, CANCELLED, "cancelled"), self._now)])

    def _stop_waiting(self) -> None:
        self._outbox.stop_awaiting()
        for each in self._release(lambda _: True):
            if each.live.is_request:
                self._fail(each.live, CANCELLED, "cancelled")
            else:
                self._refuse(each.live, each.complaint)

    def _release(self, is_over: Callable[[_Unanswered], bool]) -> list[_Unanswered]:
        over = list(filter(is_over, self._unanswered))
        self._unanswered = [each for each in self._unanswered if not is_over(each)]
        return over

    def _on_answer(self, recording: Recording, request: Effect, answer: Json) -> None:
        self._outbox.happened.add(answer_to(answer["id"]))
        method = request.message["method"]
        if self._options.same_client and request.answer and method in _CONSULTATIONS:
            then = meaning(request.answer.get("result"), recording.paths)
            now = meaning(answer.get("result"), self._client.paths)
            if how := next(parameter_differences(then, now, "result"), None):
                self.miss(f"the answer to {method} is not as in {recording.name}: {how}")

    def _play(self, recording: Recording, exchange: Exchange, live: Exchange) -> None:
        if live.method == "initialize":
            self._client.encoding = sync.agreed_encoding(exchange.reply or {})
        if live.is_request and exchange.reply is None and exchange.crash is None:
            cited = cite(recording, exchange)
            complaint = f"the server never answered this {live.method} ({cited})"
            if exchange.ended_at is not None:
                complaint += ", as the recorded client cancelled it"
            if live.method == "shutdown":
                self._on_miss(live, complaint)
            else:
                waited = (exchange.ended_at or recording.ended_at) - exchange.at
                found = recording, exchange
                self._unanswered.append(_Unanswered(live, self._now, waited, complaint, found))
        self._send(live, list(self._scripts.write(recording, exchange, live, self._now)))

    def _send(self, live: Exchange, steps: list[Outgoing]) -> None:
        for script in self._faults.applied(str(live.message["method"]), steps):
            self._outbox.add(script)


def _error(request: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}


def _likeness(recorded: str, folder: str) -> tuple[int, int]:
    """How many names two folders share at their ends; then, the higher the better."""
    ends = [path.split("/")[::-1] for path in (recorded, folder)]
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    return len(list(shared)), -len(recorded)
