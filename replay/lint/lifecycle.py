"""The order of `initialize`, `initialized`, `shutdown` and `exit`, and what may come between."""

from collections.abc import Iterator

from .findings import Finding, Level, Message

# What a server may send while `initialize` is under way.
_EARLY = {"window/showMessage", "window/logMessage", "window/showMessageRequest", "telemetry/event"}
_ONCE = ("initialize", "initialized")


class Lifecycle:
    def __init__(self) -> None:
        self._sent: dict[str, Message] = {}
        self._answered: set[str] = set()
        self._has_skipped_initialized = False

    @property
    def has_ended(self) -> bool:
        return "exit" in self._sent or "shutdown" in self._answered

    def check(self, message: Message) -> Iterator[Finding]:
        if message.is_reply:
            if message.method == "initialize" and "result" not in message.body:
                self._sent.pop("initialize", None)  # The client may try again.
            elif message.side == "server":
                self._answered.add(message.method)
        elif problem := (self._client if message.side == "client" else self._server)(message):
            yield message.finding(problem[0], "lifecycle", problem[1])
        if message.side == "client" and not message.is_reply:
            self._sent.setdefault(message.method, message)

    def _client(self, message: Message) -> tuple[Level, str] | None:
        method, sent = message.method, self._sent
        if "exit" in sent:
            return "fault", "it comes after exit"
        if method == "exit":
            if "shutdown" not in sent:
                return "note", "no shutdown came before it"
            return (
                None if "shutdown" in self._answered else ("note", "shutdown is not answered yet")
            )
        if "shutdown" in sent:
            return _level(message), "it comes after shutdown"
        if method in _ONCE and method in sent:
            return "fault", f"it may be sent only once, and was at #{sent[method].event}"
        if method == "initialize":
            return None
        if "initialize" not in sent:
            return "fault", "it comes before initialize"
        if "initialize" not in self._answered:
            return "fault", "it comes before initialize is answered"
        if not (method == "initialized" or "initialized" in sent or self._has_skipped_initialized):
            self._has_skipped_initialized = True
            return "fault", "it comes before initialized"
        return None

    def _server(self, message: Message) -> tuple[Level, str] | None:
        if "initialize" in self._answered:
            return None
        initialize = self._sent.get("initialize")
        if message.method in _EARLY:
            return None if initialize else ("note", "it comes before initialize")
        match message.method, message.params, initialize and initialize.params:
            case "$/progress", {"token": token}, {"workDoneToken": given} if token == given:
                return None
        return _level(message), "it comes before initialize is answered"


def _level(message: Message) -> Level:
    """A peer is free to ignore a `$/` notification."""
    return "note" if message.method.startswith("$/") and not message.is_request else "fault"
