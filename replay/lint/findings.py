"""What the rules look at, and what they find."""

from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from ..model.events import Json
from ..render.text import one_line

Side = Literal["client", "server"]
# A note is for what peers tolerate, what the protocol only advises, or what may be a race.
Level = Literal["fault", "note"]
Rule = Literal["framing", "shape", "range", "id", "lifecycle", "offer", "document"]

OTHER: dict[Side, Side] = {"client": "server", "server": "client"}


class Finding(Struct, frozen=True):
    """`side` is the one at fault, and `server` names the server of the conversation."""

    event: int
    method: str
    side: Side
    level: Level
    rule: Rule
    message: str
    server: str


class Message(NamedTuple):
    """One message. A reply has the `method` of its `request`, if there is one."""

    event: int
    server: str
    side: Side
    method: str
    body: Json
    request: "Message | None" = None

    @property
    def is_reply(self) -> bool:
        return "method" not in self.body

    @property
    def is_request(self) -> bool:
        return not self.is_reply and "id" in self.body

    @property
    def params(self) -> Any:
        return self.body.get("params")

    def finding(self, level: Level, rule: Rule, text: str, side: Side | None = None) -> Finding:
        """A finding about this message. Its sender is at fault, unless another `side` is."""
        return Finding(self.event, self.method, side or self.side, level, rule, text, self.server)


def quoted(value: Any) -> str:
    return one_line(msgspec.json.encode(value).decode(), 60)
