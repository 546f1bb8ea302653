"""Hook inputs in the shape that each host sends them, and running the hook on one."""

import json


class Hooks:
    """`shared` goes into every event. A call returns what the model would hear, or ""."""

    def __init__(self, ws, host, env=None, **shared):
        self._ws, self._host, self._env = ws, host, env
        self._shared = {"session_id": "one", "cwd": str(ws.root)} | shared

    def __call__(self, event, tool=None, tool_input=None, **fields):
        call = {"tool_name": tool, "tool_input": tool_input} if tool else {}
        payload = self._shared | {"hook_event_name": event} | call | fields
        done = self._ws.run("hook", self._host, input=json.dumps(payload), env=self._env)
        self.complaint = done.stderr
        assert done.returncode == 0
        if not done.stdout:
            return ""
        match json.loads(done.stdout):
            case {"decision": "block", "reason": text, **others} if "Stop" in event:
                assert not others
            case {"hookSpecificOutput": {"additionalContext": text, **inner}, **others}:
                assert (inner, others) == ({"hookEventName": event}, {})
        assert len(text.encode()) < 10_000
        return text


def write(ws, hooks, path, text, **fields):
    ws.write(path, text)
    return hooks("PostToolUse", "Write", {"file_path": str(ws.root / path)}, **fields)
