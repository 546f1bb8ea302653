"""The released lsptape, which `.ci/install-tools` installs, and a host that drives either one."""

import json
import subprocess
from itertools import count

from tests.support.programs import LSPTAPE, TOOLS, require

RELEASE = TOOLS / "released"


def released(program="lsptape"):
    """A program of the release's environment. Without it the test is skipped, or in CI fails."""
    return require(str(RELEASE / "bin" / program))


class Agent:
    """Claude Code, as its hooks see it. Each step returns what the model was told."""

    def __init__(self, ws, session, program=LSPTAPE):
        self.ws, self.session, self.program = ws, session, program
        self._ids = count()

    def run(self, *arguments, input=None):
        result = subprocess.run(
            [self.program, *arguments],
            cwd=self.ws.root,
            env=self.ws.env | {"LSPTAPE_SESSION": self.session},
            input=input,
            capture_output=True,
            text=True,
        )
        assert not result.stderr, result
        return result.stdout

    def hook(self, event, **fields):
        fields |= {"hook_event_name": event, "session_id": self.session, "cwd": str(self.ws.root)}
        said = json.loads(self.run("hook", "claude", input=json.dumps(fields)) or "{}")
        return said.get("reason") or said.get("hookSpecificOutput", {}).get("additionalContext", "")

    def edit(self, path, text, **fields):
        fields |= {"tool_name": "Write", "tool_input": {"file_path": str(self.ws.root / path)}}
        self.hook("PreToolUse", **fields)
        self.ws.write(path, text)
        return self.hook("PostToolUse", **fields)

    def shell(self, files):
        fields = {"tool_name": "Bash", "tool_input": {"command": "./codemod"}}
        fields["tool_use_id"] = f"command-{next(self._ids)}"
        self.hook("PreToolUse", **fields)
        for path, text in files.items():
            self.ws.write(path, text)
        return self.hook("PostToolUse", **fields)

    def prompt(self):
        return self.hook("UserPromptSubmit")

    def stop(self, **fields):
        return self.hook("Stop", **fields)
