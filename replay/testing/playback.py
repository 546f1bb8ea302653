"""One start of a served server: messages and the time go in, and messages come out."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count, takewhile
from typing import Any, NamedTuple

from ..model.events import Json
from ..protocol import sync
from ..protocol.libraries import EXTERNAL
from ..protocol.pairing import OpenRequests
from ..protocol.uris import document_uri
from ..render.text import one_line
from .choosing import Chooser, Miss, Pool, cite
from .exchanges import NEW_TEXT, WATCHED, ClientState, Effect, Exchange, progress_token
from .faults import CRASH_STATUS, NO_FAULTS, Faults
from .locator import Locator
from .matching import TOKENS, argument_distance, difference, meaning, parameter_differences
from .outbox import Outbox, Step
from .paths import PathNames
from .project import checksum
from .recording import Recording, setup
from .translation import Translator, with_line_endings

CANCELLED, CONTENT_MODIFIED, REQUEST_FAILED = -32800, -32801, -32803
# How long a client may take to do what the recorded one did: to answer, cancel or type on.
PATIENCE_SECONDS = 3
# How long a reply waits for the later request that overtook it.
OVERTAKING_SECONDS = 0.25
_ERROR_MESSAGE = 1
# Whether these are sent is a matter of timing.
_OPTIONAL = {"initialized", "exit", sync.CLOSE, WATCHED}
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


class _Unanswered(NamedTuple):
    """A request or text that becomes a miss, unless the client moves on by the deadline."""

    live: Exchange
    deadline: float
    complaint: str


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
        self._asked = OpenRequests[tuple[Recording, Effect]]()
        self._spare_ids = count(1_000_000)
        self._last_push: dict[str | None, float] = {}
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
            raise Miss(f"no recording matches this start; the nearest is {nearest.name}, but {how}")
        if any(each.exchanges for each in self._started_alike):
            return None
        return next((each for each in self._started_alike if each.status is not None), None)

    def receive(self, message: Json, now: float = 0) -> list[Json]:
        self._now = now
        match message:
            case {"method": str(method)} if method in self._faults.crash:
                self._outbox.add([Step(CRASH_STATUS, now + self._faults.delay.get(method, 0))])
            case {"method": "$/cancelRequest", "params": {"id": request}}:
                self._cancel(request)
            case {"method": str(method)} if "id" in message or not method.startswith("$/"):
                self._on_client(method, message)
            case _ if asked := self._asked.answered_by(message):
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
        root = sync.client_root(initialize) or self._start.cwd
        self._client = ClientState(PathNames(root, sync.other_folders(initialize)))
        eligible = self._eligible(initialize) if initialize else self._started_alike
        project = checksum(root) if initialize and len({e.project for e in eligible}) > 1 else ""
        self._chooser = Chooser(self._pool, eligible, project, self._options.repeat)
        programs = dict.fromkeys(each.program for each in eligible)
        locator = Locator(self._options.maps, self._start.env, root, programs, self._note)
        self._translator = Translator(self._client, initialize, locator)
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
        nearest = sorted(differences, key=lambda each: len(differences[each]))
        if nearest and (how := differences[nearest[0]]) and self._options.same_client:
            cited = cite(nearest[0], nearest[0].exchanges[0])
            self.miss(f"no recording matches initialize; the nearest is {cited}, but {how[0]}")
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
        live = self._client.receive(message)
        if method == sync.CHANGE:
            self._on_change(live)
        try:
            recording, exchange = self._chooser.choose(live)
        except Miss as miss:
            self._on_miss(live, str(miss))
        else:
            self._play(recording, exchange, live)
        self._is_shut_down |= method == "shutdown"
        if method == "exit":
            self._send(live, [Step(0 if self._is_shut_down else 1, self._now)])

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
            self._send(live, [Step(reply, self._now)])
        elif (live.is_request and is_typing) or (
            live.method == NEW_TEXT
            and live.message["method"] == sync.CHANGE
            and self._chooser.is_being_typed(live)
        ):
            self._unanswered.append(_Unanswered(live, self._now + PATIENCE_SECONDS, complaint))
        elif live.is_request or live.method == NEW_TEXT or is_expected:
            self._refuse(live, complaint)

    def _refuse(self, live: Exchange, complaint: str) -> None:
        complaint = self.miss(complaint)
        if live.is_request:
            self._fail(live, REQUEST_FAILED, complaint)
        else:
            params = {"type": _ERROR_MESSAGE, "message": complaint}
            notice = {"jsonrpc": "2.0", "method": "window/showMessage", "params": params}
            self._outbox.add([Step(notice, self._now)])

    def _fail(self, live: Exchange, code: int, message: str) -> None:
        self._outbox.add([Step(_error(live.message["id"], code, message), self._now)])

    def _cancel(self, request: Any) -> None:
        released = self._release(lambda each: each.live.message.get("id", ()) == request)
        if released or self._outbox.withdraw_reply(request):
            self._outbox.add([Step(_error(request, CANCELLED, "cancelled"), self._now)])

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
        self._outbox.happened.add(("answer", answer["id"]))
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
            waited = (exchange.ended_at or recording.ended_at) - exchange.at
            complaint = (
                f"the server never answered this {live.method} ({cite(recording, exchange)})"
            )
            if exchange.ended_at is not None:
                complaint += ", as the recorded client cancelled it"
            if live.method == "shutdown":
                return self._on_miss(live, complaint)
            deadline = self._now + waited + PATIENCE_SECONDS
            self._unanswered.append(_Unanswered(live, deadline, complaint))
        steps = list(self._steps(recording, exchange, live))
        if exchange.crash is not None:
            steps.append(Step(exchange.crash, self._due(exchange, recording.ended_at)))
        return self._send(live, steps)

    def _steps(self, recording: Recording, exchange: Exchange, live: Exchange) -> Iterator[Step]:
        tokens = {exchange.parameter(name): live.parameter(name) for name in TOKENS}
        is_partial = any(map(exchange.is_partial_result, exchange.effects))
        is_asked_alike = exchange.held == live.held and exchange.reply is not None
        as_recorded = is_asked_alike and not (
            is_partial and live.parameter("partialResultToken") is None
        )
        awaited: list[Any] = []
        for place, effect in enumerate([*exchange.effects, None]):
            if place == exchange.effects_before_reply and live.is_request:
                yield self._reply(recording, exchange, live, as_recorded, awaited)
            if effect is None or (exchange.is_partial_result(effect) and not as_recorded):
                continue
            message = self._translated(recording, exchange, live, effect.message)
            if (token := progress_token(effect.message)) is not None:
                message["params"]["token"] = tokens.get(token, token)
                if message["params"]["token"] is None:
                    continue
            if isinstance(message.get("id"), (int, str)):
                if ("asked", message["id"]) in self._outbox.happened:
                    message["id"] = next(self._spare_ids)
                self._outbox.happened.add(("asked", message["id"]))
                self._asked.add(message, (recording, effect))
                awaited += [("answer", message["id"])] if effect.answer else []
            yield Step(message, self._due(exchange, effect.at))

    def _reply(
        self,
        recording: Recording,
        exchange: Exchange,
        live: Exchange,
        as_recorded: bool,
        answers: list[Any],
    ) -> Step:
        """It waits for the client's answers to what it caused, or for a reply that overtook it."""
        reply = (None if as_recorded else exchange.whole_reply) or exchange.reply or {}
        self._client.results.contents |= exchange.contents
        message = self._translated(recording, exchange, live, reply) | {"id": live.message["id"]}
        ended_at = exchange.ended_at or exchange.at
        awaits, patience = tuple(answers), float(PATIENCE_SECONDS)
        if exchange.overtaken_by and not answers:
            awaits = (exchange.overtaken_by,)
            patience = min(ended_at - exchange.at, OVERTAKING_SECONDS)
        return Step(message, self._due(exchange, ended_at), awaits, self._now + patience, exchange)

    def _translated(self, recording: Recording, then: Exchange, now: Exchange, said: Json) -> Json:
        message = self._translator.translate(recording, said)
        if then.newline and now.newline and then.newline != now.newline:
            message = with_line_endings(message, now.newline)
        return message

    def _due(self, exchange: Exchange, recorded_at: float) -> float:
        return self._now + (max(0, recorded_at - exchange.at) if self._faults.pace else 0)

    def _send(self, live: Exchange, steps: list[Step]) -> None:
        """Queues what a message causes, with the faults that were asked for."""
        faults, script = self._faults, []
        for step in [] if live.message["method"] in faults.drop else steps:
            said = step.what if isinstance(step.what, dict) else {}
            method = str(said.get("method"))
            at = step.at + faults.delay.get(live.message["method"], 0) + faults.delay.get(method, 0)
            if method == sync.PUSH:  # An old text's diagnostics must not come last.
                uri = document_uri(said)
                at = self._last_push[uri] = max(at, self._last_push.get(uri, 0))
            step = step._replace(at=at, what=CRASH_STATUS if method in faults.crash else step.what)
            if method in faults.delay and method not in faults.drop:
                self._outbox.add([step])
            elif method not in faults.drop:
                script.append(step)
        self._outbox.add(script)


def _error(request: Any, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": message}}


def _likeness(recorded: str, folder: str) -> tuple[int, int]:
    """How many names two folders share at their ends; then, the higher the better."""
    ends = [path.split("/")[::-1] for path in (recorded, folder)]
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    return len(list(shared)), -len(recorded)
