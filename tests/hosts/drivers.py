"""Running each real host headless against the scripted model, and the tools that it offers."""

import json
import subprocess

from tests.support.programs import TOOLS

PROMPT = "Follow the script."
DUMMY_KEY = "dummy"


class Driver:
    def __init__(self, ws, model):
        self.ws = ws
        self.model = model
        self.folder = ws.root
        # Never one from PATH: that would be somebody's own agent.
        self.program = TOOLS / "hosts/node_modules/.bin" / self.name

    @property
    def lsp_edit(self):
        return f"{self.lsp}_edit"

    def allow_lsp_edit(self):
        """As its user would, where the way it is started here does not."""

    def run(self, *script, plan=False, **variables):
        self.model.script[:], self.model.requests[:] = script, []
        arguments, env = self.prepare(plan)
        done = subprocess.run(
            [self.program, *arguments],
            cwd=self.folder,
            env=self.ws.env | env | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert done.returncode == 0 and not self.model.script, done.stdout + done.stderr

    def configure(self, path, text):
        (self.ws.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.ws.home / path).write_text(text)


class Claude(Driver):
    name = "claude"
    lsp = "mcp__lsptape__lsp"
    other = "mcp__other__save"

    def prepare(self, plan):
        mode = "plan" if plan else "acceptEdits"
        allowed = f"Bash,Agent,EnterWorktree,{self.lsp},{self.lsp_edit},{self.other}"
        return ["-p", PROMPT, "--permission-mode", mode, "--allowedTools", allowed], {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "TMPDIR": str(self.ws.folder),
        }

    def write(self, path, text):
        return "Write", {"file_path": str(self.ws.root / path), "content": text}

    def replace(self, path, old, new):
        return "Edit", {"file_path": str(self.ws.root / path), "old_string": old, "new_string": new}

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self):
        task = {"description": "Help", "prompt": PROMPT, "run_in_background": False}
        return "Agent", task | {"subagent_type": "general-purpose"}


class Codex(Driver):
    name = "codex"
    lsp = "mcp__lsptape.lsp"
    other = "mcp__other.save"
    trusts_hooks = True

    def prepare(self, plan):
        self.configure(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            analytics.enabled = false
            features = {{ plugins = false, apps = false, shell_snapshot = false }}
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}/v1"
            wire_api = "responses"
            [projects."{self.ws.root}"]
            trust_level = "trusted"
            """,
        )
        # Its own sandbox needs privileges that a container may lack; the script is ours.
        sandbox = ["--sandbox", "danger-full-access"]
        trust = ["--dangerously-bypass-hook-trust"] * self.trusts_hooks
        return ["exec", *trust, *sandbox, PROMPT], {}

    def allow_lsp_edit(self):
        allowed = '\n[mcp_servers.lsptape.tools.lsp_edit]\napproval_mode = "approve"\n'
        self.ws.write(".codex/config.toml", self.ws.read(".codex/config.toml") + allowed)

    def run_in_modes(self, *turns):
        """Runs turns of `(mode, script)` in one thread. Only its app server can enter plan mode."""
        self.prepare(plan=False)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [self.program, "app-server"]
        with subprocess.Popen(command, cwd=self.folder, env=self.ws.env, **pipes) as server:

            def ask(method, until=None, **params):
                request = {"id": 1, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                messages = map(json.loads, server.stdout)
                return next(m for m in messages if m.get("method") == until or "error" in m)

            client = {"name": "test", "version": "1"}
            ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
            options = {"sandbox": "danger-full-access", "config": {"bypass_hook_trust": True}}
            thread = ask("thread/start", approvalPolicy="never", **options)["result"]["thread"]
            for mode, script in turns:
                self.model.script[:] = script
                ask(
                    "turn/start",
                    until="turn/completed",
                    threadId=thread["id"],
                    input=[{"type": "text", "text": PROMPT}],
                    collaborationMode={"mode": mode, "settings": {"model": "gpt-5.5"}},
                )

    def write(self, path, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"

    def replace(self, path, old, new):
        hunk = f"*** Update File: {path}\n@@\n-{old}\n+{new}\n"
        return "apply_patch", f"*** Begin Patch\n{hunk}*** End Patch\n"

    def shell(self, command):
        return "exec_command", {"cmd": command}


class Gemini(Driver):
    name = "gemini"
    lsp = "mcp_lsptape_lsp"
    other = "mcp_other_save"

    def prepare(self, plan):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self.configure(".gemini/settings.json", json.dumps(settings))
        self.configure(
            ".gemini/trustedFolders.json", json.dumps({str(self.folder): "TRUST_FOLDER"})
        )
        return ["-p", PROMPT, "--model", "gemini-2.5-pro", "--approval-mode", "yolo"], {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": DUMMY_KEY,
        }

    def write(self, path, text):
        return "write_file", {"file_path": path, "content": text}

    def replace(self, path, old, new):
        change = {"instruction": "Replace it.", "old_string": old, "new_string": new}
        return "replace", {"file_path": path} | change

    def shell(self, command):
        return "run_shell_command", {"command": command}


class OpenCode(Driver):
    name = "opencode"
    lsp = "lsptape_lsp"
    other = "other_save"

    def prepare(self, plan):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
        self.configure(".config/opencode/opencode.json", json.dumps(settings))
        agent = ["--agent", "plan"] if plan else []
        return ["run", "--standalone", "--auto", *agent, PROMPT], {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }

    def write(self, path, text):
        return "write", {"path": path, "content": text}

    def replace(self, path, old, new):
        return "edit", {"path": path, "oldString": old, "newString": new}

    def shell(self, command):
        return "shell", {"command": command}

    def delegate(self):
        return "subagent", {"agent": "general", "description": "Help", "prompt": PROMPT}


DRIVERS = {driver.name: driver for driver in (Claude, Codex, Gemini, OpenCode)}
