"""The repository's cassettes, and tapes of traffic written out for a test."""

from itertools import count

from lsptape.recorder.proxy.tap import STDERR, STDIN, STDOUT
from lsptape.recorder.proxy.transcriber import Transcriber
from lsptape.replay.cassette.format import find_cassettes
from lsptape.replay.model.events import Entry, ServerStarted, Started
from lsptape.replay.protocol.framing import frame
from lsptape.replay.protocol.uris import to_uri
from tests.support.workspace import CASSETTES

EVERY = {str(path.parent.relative_to(CASSETTES)): path for path in find_cassettes([CASSETTES])}
REAL = {name: path for name, path in EVERY.items() if "scripted" not in name}
CALC = EVERY["calc"]


def at(line, character):
    return {"line": line, "character": character}


def span(line, start, end):
    return {"start": at(line, start), "end": at(line, end)}


def problem(message, line=0, start=0, severity=1):
    return {"range": span(line, start, start + 1), "severity": severity, "message": message}


class Speaker:
    """A client's side of a conversation. `say` takes each message."""

    def __init__(self, say, root, first_id=1):
        self.root = str(root)
        self._say = say
        self._ids = count(first_id)

    def uri(self, path):
        return to_uri(self.root, path)

    def notify(self, method, **params):
        return self._say({"jsonrpc": "2.0", "method": method, "params": params})

    def request(self, method, **params):
        self.last_id = next(self._ids)
        return self._say({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})

    def answer(self, request, result):
        return self._say({"jsonrpc": "2.0", "id": request, "result": result})

    def initialize(self, **params):
        return self.request("initialize", rootUri=self.uri(""), capabilities={}, **params)

    def open(self, path, text, version=1):
        document = {"uri": self.uri(path), "languageId": "text", "version": version, "text": text}
        return self.notify("textDocument/didOpen", textDocument=document)

    def change(self, path, version, text, where=None):
        change = {"text": text} | ({"range": where} if where else {})
        document = {"uri": self.uri(path), "version": version}
        return self.notify("textDocument/didChange", textDocument=document, contentChanges=[change])

    def ask(self, method, path, **params):
        return self.request(
            f"textDocument/{method}", textDocument={"uri": self.uri(path)}, **params
        )

    def hover(self, path, line=0, character=0):
        return self.ask("hover", path, position=at(line, character))


class Traffic(Speaker):
    """Both sides, taped as the proxy would tape them."""

    def __init__(self, root="/home/alice/project", capabilities=None, workspace=None, **params):
        super().__init__(lambda message: self.carry(STDIN, frame(message)), root)
        self._transcriber = Transcriber(workspace or self.root, "server")
        self._events = [
            Started("test", workspace or self.root, "proxy"),
            ServerStarted("server", []),
        ]
        self.initialize(**params)
        self.reply({"capabilities": capabilities or {}})
        self.notify("initialized")

    def carry(self, stream, data):
        self._events += self._transcriber.transcribe(stream, data)

    def server(self, **message):
        self.carry(STDOUT, frame({"jsonrpc": "2.0", **message}))

    def stderr(self, text):
        self.carry(STDERR, text.encode())

    def reply(self, result, to=None):
        self.server(id=to or self.last_id, result=result)

    def push(self, path, *diagnostics, **version):
        params = {"uri": self.uri(path), "diagnostics": diagnostics, **version}
        self.server(method="textDocument/publishDiagnostics", params=params)

    @property
    def tape(self):
        return [Entry(seq, 0.0, event) for seq, event in enumerate(self._events, start=1)]
