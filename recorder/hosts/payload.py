"""One hook input, read in the terms of the catalogue."""

import os

from ..client.connection import switches
from ..client.places import Places
from .vocabulary import AFTER_TOOL, COMPACTED, EDIT, PATCH, READ, TOOL_FAILED, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_COMMAND = 500_000  # A request to the daemon holds 4 MiB.
_BACKGROUND_FIELDS = ("run_in_background", "is_background", "background")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: ")


class Payload:
    def __init__(self, host: Host, fields: "dict[str, Any]") -> None:
        self.host = host
        self._fields = fields
        self.event: str = fields["hook_event_name"]
        self.cwd: str = fields.get("cwd") or os.getcwd()
        is_local = not fields.get("tool_target_is_remote")
        self.tool = host.tools.get(fields.get("tool_name", "")) if is_local else None
        self.input: dict[str, Any] = fields.get("tool_input") or {}
        self.project = Places.of(os.environ.get(host.project_variable) or self.cwd)

    def moment(self) -> str | None:
        fields, moment = self._fields, self.host.moments.get(self.event)
        response = fields.get("tool_response")
        if moment == AFTER_TOOL and isinstance(response, dict) and response.get("error"):
            return TOOL_FAILED
        if moment == COMPACTED and self.host.compaction_trigger not in (
            None,
            fields.get("trigger"),
        ):
            return None
        return moment

    def caller(self) -> "dict[str, Any]":
        """The fields that each request of this hook carries."""
        caller = switches(os.environ, self._fields.get("session_id"))
        caller["read_only"] |= self._fields.get("permission_mode") == "plan"
        return caller | {"host": self.host.name, "agent": self._fields.get("agent_id") or ""}

    def paths(self) -> list[str]:
        names = []
        if self.tool in (READ, EDIT):
            names = [self.input[self.host.path_field]]
        elif self.tool == PATCH:
            lines = self.input[self.host.patch_field].split("\n")
            names = [n.partition(": ")[2].strip() for n in lines if n.startswith(_PATCH_HEADERS)]
        return [os.path.join(self.cwd, name) for name in names]

    def command_id(self) -> str:
        return str(self._fields.get("tool_use_id") or self.command())

    def command(self) -> str:
        return str(self.input.get("command", ""))[:_MAX_COMMAND]

    def in_background(self) -> bool:
        """Whether the hook after the tool comes as the command starts, rather than as it ends."""
        return any(map(self.input.get, _BACKGROUND_FIELDS))

    def was_held(self) -> bool:
        return bool(self._fields.get("stop_hook_active"))

    def workspace(self) -> Places:
        """The project's, unless the agent has moved into another checkout and works there."""
        here = Places.of(self.cwd)
        is_checkout = os.path.exists(f"{here.root}/.git")
        holds_the_files = not any(os.path.isabs(here.identify(path)) for path in self.paths())
        return here if is_checkout and holds_the_files else self.project
