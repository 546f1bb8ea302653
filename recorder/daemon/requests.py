"""What clients ask of the daemon, and what it answers. Paths are absolute."""

from typing import Any

from msgspec import Struct

from ...replay.model.events import MAIN_AGENT


class Common(Struct, frozen=True, kw_only=True, tag_field="op"):
    session: str = "default"
    agent: str = MAIN_AGENT
    host: str = ""
    autodiag: bool = True
    read_only: bool = False
    disabled: bool = False
    # Sent with a connection's first request.
    build: str | None = None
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


class Check(Common, frozen=True, tag="check"):
    paths: list[str]


class Read(Common, frozen=True, tag="read"):
    """The agent has read these files, or may edit them."""

    paths: list[str]


class Announce(Common, frozen=True, tag="announce"):
    """An edit tool is about to write these files."""

    paths: list[str]


class ShellStarted(Common, frozen=True, tag="shell_started"):
    command_id: str = ""


class ShellFinished(Common, frozen=True, tag="shell_finished"):
    """Answered like an edit of whatever the command changed. Its text is never stored."""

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
    Edited | Turn | Query | Check | Read | Announce | ShellStarted | ShellFinished | Compacted | End
)
Request = SessionRequest | Confirm | Flush | Status | Reload


class Reply(Struct, frozen=True):
    text: str = ""
    status: int = 0
    data: Any = None
