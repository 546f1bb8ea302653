"""One hook input, read in the terms of `vocabulary.py`."""

import os
import re

from ..client.connection import switches
from ..client.places import Places, digest
from . import transcript
from .notes import SessionNotes
from .vocabulary import AFTER_TOOL, COMPACTED, EDIT, MCP, PATCH, READ, SHELL, TOOL_FAILED, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_COMMAND = 500_000  # A request to the daemon holds 4 MiB.
_BACKGROUND_FIELDS = ("run_in_background", "is_background", "background")
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:Add File|Update File|Move to|Delete File): (.*)"


class Payload:
    def __init__(self, host: Host, fields: "dict[str, Any]") -> None:
        self.host = host
        self._fields = fields
        self.event: str = fields["hook_event_name"]
        self.cwd: str = fields.get("cwd") or os.getcwd()
        is_local = not fields.get("tool_target_is_remote")
        self._tool_name: str = fields.get("tool_name", "") if is_local else ""
        self.tool = host.tools.get(self._tool_name)
        if self._tool_name and not self.tool and re.fullmatch(host.mcp_tools, self._tool_name):
            self.tool = MCP
        self.input: dict[str, Any] = fields.get("tool_input") or {}
        self.project = Places.of(os.environ.get(host.project_variable) or self.cwd)
        self._switches = switches(os.environ, fields.get("session_id"))
        self.notes = SessionNotes(self.project, self._switches["session"])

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
        return self._switches | {
            "read_only": self._switches["read_only"] or self._mode() == "plan",
            "host": self.host.name,
            "agent": self._fields.get("agent_id") or "",
        }

    def paths(self) -> list[str]:
        names = []
        if self.tool in (READ, EDIT):
            names = [self._written_file() or self.input[self.host.path_field]]
        elif self.tool == PATCH:
            patch = self.input[self.host.patch_field]
            names = [name.strip() for name in re.findall(_PATCH_HEADER, patch)]
        return [os.path.join(self.cwd, name) for name in names]

    def command_id(self) -> str:
        return str(self._fields.get("tool_use_id") or self.command() or self._tool_name)

    def command(self) -> str:
        return str(self.input.get("command", ""))[:_MAX_COMMAND]

    def in_background(self) -> bool:
        """Whether the hook after the tool comes as the command starts, rather than as it ends."""
        return self.tool == SHELL and any(map(self.input.get, _BACKGROUND_FIELDS))

    def finished_commands(self) -> list[str]:
        """The ids of the background commands whose end Claude Code gives as this prompt."""
        prompt = str(self._fields.get("prompt"))
        is_notice = prompt.startswith("<task-notification>")
        return re.findall("<tool-use-id>(.*?)</tool-use-id>", prompt) if is_notice else []

    def was_held(self) -> bool:
        return bool(self._fields.get("stop_hook_active"))

    def follows_a_compaction(self) -> bool:
        """Whether the context was compacted since this was last asked, and no hook said so."""
        mark, path = self.host.transcript_compaction, self._fields.get("transcript_path")
        if not (mark and path):
            return False
        return transcript.has_gained(path, mark, self.notes[f"{digest(path)}.transcript"])

    def _mode(self) -> str | None:
        key, path = self.host.transcript_mode_key, self._fields.get("transcript_path")
        recorded = transcript.last_value(path, key) if key and path else None
        return recorded or self._fields.get("permission_mode")

    def _written_file(self) -> str | None:
        """The file that Gemini's tool says it wrote: it looks for a bare name in the subfolders."""
        match self._fields.get("tool_response"):
            case {"returnDisplay": {"filePath": str(path)}}:
                return path
        return None
