"""A recorded exchange as the steps that one live client gets."""

from collections.abc import Hashable, Iterator
from itertools import count

from ..model.events import Json, RequestId
from ..protocol.pairing import OpenRequests
from .exchanges import ClientState, Effect, Exchange, progress_token
from .matching import TOKENS
from .outbox import Outgoing
from .recording import Recording
from .translation import Translator, with_line_endings

# How long a client may take to do what the recorded one did: to answer, cancel or type on.
PATIENCE_SECONDS = 3.0
# How long a reply waits for the later request that overtook it.
OVERTAKING_SECONDS = 0.25


def answer_to(request: RequestId) -> Hashable:
    """What a step awaits, to wait for the client's answer to a request of the server's."""
    return "answer", request


class ScriptWriter:
    """`asked` has the server's requests that the client has yet to answer."""

    def __init__(self, client: ClientState, translator: Translator, keeps_pace: bool) -> None:
        self._client, self._translator, self._keeps_pace = client, translator, keeps_pace
        self.asked = OpenRequests[tuple[Recording, Effect]]()
        self._used_ids: set[RequestId] = set()
        self._refreshes: set[Effect] = set()
        self._spare_ids = count(1_000_000)

    def write(
        self, recording: Recording, then: Exchange, live: Exchange, now: float
    ) -> Iterator[Outgoing]:
        def due(recorded_at: float) -> float:
            return now + max(0, recorded_at - then.at) * self._keeps_pace

        in_parts = any(map(then.is_partial_result, then.effects))
        as_recorded = then.reply is not None and then.held == live.held
        as_recorded &= not in_parts or live.parameter("partialResultToken") is not None
        answers: list[Hashable] = []
        for place, effect in enumerate([*then.effects, None]):
            if place == then.effects_before_reply:
                reply = (None if as_recorded else then.whole_reply) or then.reply or {}
                message = self.reply(recording, then, live, reply)
                awaits, patience = _wait_before_reply(then, answers)
                yield Outgoing(message, due(then.ended_at or 0), awaits, now + patience, marks=then)
            if effect is None or (then.is_partial_result(effect) and not as_recorded):
                continue
            if live.is_request and str(effect.message["method"]).endswith("/refresh"):
                if effect in self._refreshes:  # The client would ask again, and so on for ever.
                    continue
                self._refreshes.add(effect)
            message = self._translated(recording, then, live, effect.message)
            if isinstance(message.get("id"), RequestId):
                self._ask(message, recording, effect)
                answers += [answer_to(message["id"])] if effect.is_awaited else []
            if _take_live_token(message, then, live):
                yield Outgoing(message, due(effect.at))
        if then.crash is not None:
            yield Outgoing(then.crash, due(recording.ended_at))

    def reply(self, recording: Recording, then: Exchange, live: Exchange, said: Json) -> Json:
        """A recorded reply as the live request's. Its client holds that result from now on."""
        self._client.results.contents |= then.contents
        return self._translated(recording, then, live, said) | {"id": live.message["id"]}

    def _ask(self, request: Json, recording: Recording, effect: Effect) -> None:
        """A request that is played again, or from another recording, needs an id of its own."""
        if request["id"] in self._used_ids:
            request["id"] = next(self._spare_ids)
        self._used_ids.add(request["id"])
        self.asked.add(request, (recording, effect))

    def _translated(self, recording: Recording, then: Exchange, live: Exchange, said: Json) -> Json:
        message = self._translator.translate(recording, said)
        if then.newline and live.newline and then.newline != live.newline:
            message = with_line_endings(message, live.newline)
        return message


def _wait_before_reply(
    then: Exchange, answers: list[Hashable]
) -> tuple[tuple[Hashable, ...], float]:
    """It waits for the client's answers to what it caused, or for a reply that overtook it."""
    if then.overtaken_by and not answers:
        return (then.overtaken_by,), min((then.ended_at or 0) - then.at, OVERTAKING_SECONDS)
    return tuple(answers), PATIENCE_SECONDS


def _take_live_token(message: Json, then: Exchange, live: Exchange) -> bool:
    """Puts the live request's token in its progress. False if that request gave none."""
    token = progress_token(message)
    for name in TOKENS:
        if token is not None and token == then.parameter(name):
            message["params"]["token"] = live.parameter(name)
            return live.parameter(name) is not None
    return True
