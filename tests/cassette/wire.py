"""A scripted conversation, as the pieces that pass a proxy. A number among them is a pause."""

from lsptape.recorder.proxy.tap import EXITED, STDIN, STDOUT
from lsptape.recorder.proxy.transcriber import Transcriber
from lsptape.replay.model.events import Entry, ServerStarted, Started
from lsptape.replay.protocol.framing import frame
from tests.cassette.shelf import at

URI = "file:///workspace/a.txt"
FILE = {"textDocument": {"uri": URI}}
OFFERS = {"textDocumentSync": 2, "hoverProvider": True}


def client(method=None, params=None, stream=STDIN, **fields):
    call = {"method": method} if method else {}
    call |= {} if params is None else {"params": params}
    return stream, frame({"jsonrpc": "2.0", **call, **fields})


def server(*call, **fields):
    return client(*call, stream=STDOUT, **fields)


def hello(offers=OFFERS, **capabilities):
    return [
        client("initialize", {"rootUri": "file:///workspace", "capabilities": capabilities}, id=0),
        server(id=0, result={"capabilities": offers}),
        client("initialized", {}),
    ]


def opening(text="one 😀\ntwo\n"):
    item = {"uri": URI, "languageId": "text", "version": 1, "text": text}
    return client("textDocument/didOpen", {"textDocument": item})


def change(version, *changes):
    document = {"uri": URI, "version": version}
    return client("textDocument/didChange", {"textDocument": document, "contentChanges": changes})


def hover(id=1, position=None):
    return client("textDocument/hover", FILE | {"position": position or at(0, 0)}, id=id)


def push(*diagnostics, **version):
    params = {"uri": URI, "diagnostics": diagnostics, **version}
    return server("textDocument/publishDiagnostics", params)


def register(method, **options):
    entry = {"id": "r", "method": method, "registerOptions": options}
    return [server("client/registerCapability", {"registrations": [entry]}, id=7), ack(7)]


def ack(id):
    return client(id=id, result=None)


def asked(method, result, **params):
    return [client(f"textDocument/{method}", FILE | params, id=1), server(id=1, result=result)]


BYE = [client("shutdown", id=99), server(id=99, result=None), client("exit"), (EXITED, b"0")]
ANSWER = server(id=1, result={"contents": "one"})
CLOSE = client("textDocument/didClose", FILE)


def tape(*pieces, role="proxy"):
    transcriber, now = Transcriber("/workspace", "s"), 0
    timed = [(now, Started("test", "/workspace", role)), (now, ServerStarted("s", []))]
    for piece in pieces:
        now += 0.002 if isinstance(piece, tuple) else piece
        if isinstance(piece, tuple):
            timed += [(now, event) for event in transcriber.transcribe(*piece)]
    return [Entry(seq, *each) for seq, each in enumerate(timed, start=1)]
