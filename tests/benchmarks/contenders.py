"""Each way to get a verdict on an edit. `verdict` returns text that names the errors found."""

import json
import subprocess

from lsptape.recorder.languages.typescript.tsserver import TSSERVER_PASSES
from lsptape.recorder.lsp.handshake import answer, initialize_params
from lsptape.recorder.servers.config import Config
from lsptape.replay.protocol.framing import FrameReader, frame
from lsptape.replay.protocol.sync import PUSH
from lsptape.replay.protocol.uris import to_uri
from tests.support.jvm import JVM
from tests.support.programs import TOOLS
from tests.support.workspace import wait_until


class Standing:
    """lsptape over a connection that stays open, as MCP and the Python API hold."""

    def __init__(self, ws, project):
        self.ws, self.path = ws, project.target
        wait_until(lambda: "still starting" not in ws.query("diagnostics", self.path), 300)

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
        command, params = self.start(ws, project)
        self.spawn(ws, *command)
        self.reader, self.uri = FrameReader(), to_uri("/", str(self.path))
        self.heard = []
        (hello,) = self.ask(("initialize", params))
        self.is_tsserver = "tsserverRequest" in json.dumps(hello)
        self.tell("initialized", {})
        item = {"uri": self.uri, "languageId": project.language.name, "version": 1}
        self.tell("textDocument/didOpen", {"textDocument": item | {"text": self.path.read_text()}})
        self.verdict()

    def start(self, ws, project):
        """Its command, and the parameters of `initialize`."""
        return self.launch.command, initialize_params(str(ws.root), self.launch)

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
            replies |= {reply["id"] - first: reply for reply in self.listen()}
        return list(replies.values())

    def listen(self):
        """Reads once. Returns the replies, and keeps the notifications in `heard`."""
        data = self.process.stdout.read1()
        assert data, "the server has exited"
        messages = list(self.reader.feed(data))
        for message in (each for each in messages if "method" in each):
            if "id" in message:
                outcome = answer(message, str(self.ws.root), self.launch.settings)
                self.write(frame({"jsonrpc": "2.0", "id": message["id"], **outcome}))
            else:
                self.heard.append(message)
        return [each for each in messages if "method" not in each]

    def verdict(self):
        self.heard = []
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        change = {"textDocument": document, "contentChanges": [{"text": self.path.read_text()}]}
        self.tell("textDocument/didChange", change)
        return json.dumps(self.findings())

    def findings(self):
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
        return self.ask(*requests)


class BarePusher(BareServer):
    """A server that answers no pull. Its start is copied from the tape of a run by lsptape."""

    def start(self, ws, project):
        Standing(ws, project)
        command = ws.events("server_started")[0].command
        params = next(e.message["params"] for e in ws.events("sent") if e.method == "initialize")
        ws.stop()
        return command, params | {"processId": None}

    def until(self, method, is_wanted):
        """The parameters of the latest such notification since the change, once there is one."""
        while not (found := list(filter(is_wanted, self.parameters(method)))):
            self.listen()
        return found[-1]

    def parameters(self, method):
        return [each.get("params") for each in self.heard if each["method"] == method]


class BareClangd(BarePusher):
    def findings(self):
        start = {"textDocument": {"uri": self.uri}, "position": {"line": 0, "character": 0}}
        self.ask(("textDocument/hover", start))
        is_first = self.version == 2  # That change repeats the text, and may get no push.
        return self.until(PUSH, lambda push: is_first or push.get("version") == self.version)


class BareJdtls(BarePusher):
    def findings(self):
        arguments = [self.uri, "thisFile", False, False]
        refresh = {"command": "java.project.refreshDiagnostics", "arguments": arguments}
        self.ask(("workspace/executeCommand", refresh))
        return self.until(PUSH, lambda push: push["uri"] == self.uri)


class BareRustAnalyzer(BarePusher):
    latest = None

    def findings(self):
        """Those of `cargo check`, which pushes only what has changed."""
        if self.version == 2:
            self.until("experimental/serverStatus", lambda status: status["quiescent"])
        self.tell("rust-analyzer/runFlycheck", {"textDocument": None})
        self.until("$/progress", lambda p: "flycheck" in p["token"] and p["value"]["kind"] == "end")
        self.ask(("workspace/willRenameFiles", {"files": []}))
        pushes = [push for push in self.parameters(PUSH) if push["uri"] == self.uri]
        self.latest = pushes[-1] if pushes else self.latest
        return self.latest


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
        if language == "java":
            jdtls, lombok = str(JVM / "libexec/jdtls"), "/usr/share/java/lombok.jar"
            settings = {language: {"jdtls_path": jdtls, "lombok_path": lombok}}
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
