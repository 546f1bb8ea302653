"""Each way to get a verdict on an edit. `verdict` returns text that names the errors found."""

import json
import subprocess

from lsptape.recorder.languages.typescript.checkers import TSSERVER_PASSES
from lsptape.recorder.lsp.handshake import answer, initialize_params
from lsptape.recorder.servers.config import Config
from lsptape.replay.protocol.framing import FrameReader, frame
from lsptape.replay.protocol.uris import to_uri
from tests.support.programs import TOOLS


class Standing:
    """lsptape over a connection that stays open, as MCP and the Python API hold."""

    def __init__(self, ws, project):
        self.ws, self.path = ws, project.target
        ws.query("diagnostics", self.path)

    def verdict(self):
        return self.ws.ask("edited", self.path)["text"]

    def close(self):
        pass


class NewProcess(Standing):
    """`lsptape edited`, started for each edit, as a hook is."""

    def verdict(self):
        return self.ws.run("edited", self.path).stdout


class Peer:
    def spawn(self, ws, *command):
        self.ws, self.ids = ws, 0
        self.process = subprocess.Popen(
            command,
            cwd=ws.root,
            env=ws.env | {"PATH": f"{ws.bin}:/usr/bin:/bin", "SERENA_USAGE_REPORTING": "false"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.terminate()


class BareServer(Peer):
    """The server alone, started and asked just as lsptape does, with nothing recorded."""

    def __init__(self, ws, project):
        self.path, self.version = ws.root / project.target, 1
        self.launch = Config(ws.places, ws.env).covering(project.target)[0].launches[0]
        self.spawn(ws, *self.launch.command)
        self.reader, self.uri = FrameReader(), to_uri("/", str(self.path))
        (hello,) = self.ask(("initialize", initialize_params(str(ws.root), self.launch)))
        self.is_tsserver = "tsserverRequest" in json.dumps(hello)
        self.tell("initialized", {})
        item = {"uri": self.uri, "languageId": project.language.name, "version": 1}
        self.tell("textDocument/didOpen", {"textDocument": item | {"text": self.path.read_text()}})
        self.verdict()

    def tell(self, method, params):
        self.write(frame({"jsonrpc": "2.0", "method": method, "params": params}))

    def ask(self, *requests):
        replies, first = {}, self.ids
        for method, params in requests:
            self.write(
                frame({"jsonrpc": "2.0", "id": self.ids, "method": method, "params": params})
            )
            self.ids += 1
        while len(replies) < len(requests):
            for message in self.reader.feed(self.process.stdout.read1()):
                if "method" not in message:
                    replies[message["id"] - first] = message
                elif "id" in message:
                    outcome = answer(message, str(self.ws.root), self.launch.settings)
                    self.write(frame({"jsonrpc": "2.0", "id": message["id"], **outcome}))
        return list(replies.values())

    def verdict(self):
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        change = {"textDocument": document, "contentChanges": [{"text": self.path.read_text()}]}
        self.tell("textDocument/didChange", change)
        requests = [("textDocument/diagnostic", {"textDocument": {"uri": self.uri}})]
        if self.is_tsserver:
            file = {"file": str(self.path)}
            requests = [
                (
                    "workspace/executeCommand",
                    {"command": "typescript.tsserverRequest", "arguments": [name, file]},
                )
                for name in TSSERVER_PASSES
            ]
        return json.dumps(self.ask(*requests))


class McpPeer(Peer):
    def connect(self, ws, *command):
        self.spawn(ws, *command)
        me = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def ask(self, method, **params):
        self.ids += 1
        request = {"jsonrpc": "2.0", "id": self.ids, "method": method, "params": params}
        self.write(json.dumps(request).encode() + b"\n")
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self.ids:
            pass
        return reply

    def tool(self, name, **arguments):
        reply = self.ask("tools/call", name=name, arguments=arguments)
        assert "result" in reply and not reply["result"].get("isError"), reply
        return json.dumps(reply["result"])


def server_command(ws, project):
    return Config(ws.places, ws.env).covering(project.target)[0].launches[0].command


class AgentLsp(McpPeer):
    def __init__(self, ws, project):
        self.path, language = str(ws.root / project.target), project.language.name
        server = f"{language}:{','.join(server_command(ws, project))}"
        self.connect(ws, TOOLS / "peers/agent-lsp/bin/agent-lsp", server)
        self.tool("start_lsp", root_dir=str(ws.root))
        self.tool("open_document", file_path=self.path, language_id=language)
        self.verdict()

    def verdict(self):
        return self.tool("get_diagnostics", file_path=self.path)


class Serena(McpPeer):
    def __init__(self, ws, project):
        self.path, language = project.target, project.language.name
        settings = {language: {"ls_path": server_command(ws, project)[0]}}
        config = {"projects": [], "agent_interface": "tools", "ls_specific_settings": settings}
        (ws.home / ".serena").mkdir()
        (ws.home / ".serena/serena_config.yml").write_text(json.dumps(config))
        self.connect(
            ws,
            *(TOOLS / "peers/serena-agent/bin/serena", "start-mcp-server", "--project", ws.root),
            *("--context", "claude-code", "--enable-web-dashboard", "false"),
        )
        self.verdict()

    def verdict(self):
        return self.tool("get_diagnostics_for_file", relative_path=self.path)
