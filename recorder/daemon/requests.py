"""What clients ask of the daemon, and what it answers. Paths are absolute."""

from typing import Any

import msgspec
from msgspec import Struct

from ...replay.model.events import MAIN_AGENT, QUERY_ARGUMENTS


class Common(Struct, frozen=True, kw_only=True, tag_field="op"):
    id: str = ""
    session: str = "default"
    agent: str = MAIN_AGENT
    host: str = ""
    autodiag: bool = True
    read_only: bool = False
    disabled: bool = False
    # When what a late report tells of happened. None: just now.
    made_at: float | None = None
    # Sent with a connection's first request.
    build: str | None = None
    import_path: list[str] = []
    env: dict[str, str] | None = None


class Edited(Common, frozen=True, tag="edited"):
    paths: list[str]


class Turn(Common, frozen=True, tag="turn"):
    """`stopping`: the agent wants to finish, `again` after it was held.

    `midstep`: one tool has ended, and others of the agent's may still be under way.
    """

    stopping: bool = False
    again: bool = False
    midstep: bool = False


class Query(Common, frozen=True, tag="query"):
    """`arguments` are the own fields of the `query` event."""

    arguments: dict[str, Any]


class Apply(Query, frozen=True, tag="apply"):
    """A rehearsal writes nothing: whoever plays a tape again has the edit's own texts."""

    is_rehearsal: bool = False


class Check(Common, frozen=True, tag="check"):
    paths: list[str]


class Read(Common, frozen=True, tag="read"):
    """The agent has read these files, or may edit them."""

    paths: list[str]


class Announce(Common, frozen=True, tag="announce"):
    """An edit tool is about to write these files."""

    paths: list[str]


class ShellStarted(Common, frozen=True, tag="shell_started"):
    """`ended_at`: the report is so late that the command is known to have ended, at that time."""

    command_id: str = ""
    ended_at: float | None = None


class ShellFinished(Common, frozen=True, tag="shell_finished"):
    """Answered like an edit of whatever the command changed. Its text never goes on tape."""

    command_id: str = ""
    command: str = ""


class Compacted(Common, frozen=True, tag="compacted"):
    pass


class End(Common, frozen=True, tag="end"):
    pass


class Confirm(Common, frozen=True, tag="confirm"):
    """The connection's last answer was written out. Gets no answer."""


class Flush(Common, frozen=True, tag="flush"):
    """Answered once the log holds all that has happened."""


class Status(Common, frozen=True, tag="status"):
    pass


class Reload(Common, frozen=True, tag="reload"):
    pass


SessionRequest = (
    Edited | Turn | Query | Apply | Check | Read | Announce | ShellStarted | ShellFinished
    | Compacted | End
)  # fmt: skip
Request = SessionRequest | Confirm | Flush | Status | Reload


def decode(line: bytes) -> Request:
    fields = msgspec.json.decode(line, type=dict[str, Any])
    if "operation" in fields:  # A client of 0.1.0, installed beside this one, asks in this shape.
        fields["arguments"] = {name: fields[name] for name in QUERY_ARGUMENTS if name in fields}
    request: Request = msgspec.convert(fields, Request)
    return request


class Reply(Struct, frozen=True):
    text: str = ""
    status: int = 0
    data: Any = None
