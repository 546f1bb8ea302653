"""A scripted server with canned answers, and bad manners on request.

It answers each method with what `~/answers.json` has for it ("hang": never), and offers every
question of the tests but `goToImplementation`. Before it answers a rename, it runs the Python in
`~/meanwhile.py`. Its arguments are its quirks:

    banner      writes a greeting on stdout          flood      writes 20 MB on stderr
    nosy        asks its own questions before a hover, one of them under the hover's id
    indexing    never finishes indexing              mute       never answers `initialize`
    busy        starts to index at the first search, answers it with nothing, and then ends
    stubborn    ignores shutdown and signals, and has a child in a session of its own
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from lsptape.replay.protocol.framing import FrameReader, frame

QUIRKS = sys.argv[1:]
OFFERS = ("definition", "references", "hover", "callHierarchy", "documentSymbol", "workspaceSymbol")
CAPABILITIES = {f"{name}Provider": True for name in OFFERS} | {
    "textDocumentSync": 1,
    "diagnosticProvider": {},
    "renameProvider": True,
    "workspace": {"fileOperations": {"willRename": {"filters": []}}},
    "codeActionProvider": {"resolveProvider": True},
}


def send(**message):
    sys.stdout.buffer.write(frame({"jsonrpc": "2.0", **message}))
    sys.stdout.buffer.flush()


def progress(**value):
    send(method="$/progress", params={"token": 1, "value": value})


def receive():
    reader = FrameReader()
    while data := os.read(0, 1 << 16):
        yield from reader.feed(data)


def answer(method):
    answers = {
        "initialize": "hang" if "mute" in QUIRKS else {"capabilities": CAPABILITIES},
        "shutdown": "hang" if "stubborn" in QUIRKS else None,
        "textDocument/diagnostic": {"kind": "full", "items": []},
    }
    if method == "textDocument/rename" and (script := Path.home() / "meanwhile.py").exists():
        exec(script.read_text())
    canned = Path.home() / "answers.json"
    return (answers | (json.loads(canned.read_text()) if canned.exists() else {})).get(method)


if "banner" in QUIRKS:
    print("Welcome to the odd server!", flush=True)
if "flood" in QUIRKS:
    sys.stderr.write("x" * 20_000_000)
if "stubborn" in QUIRKS:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=True)

messages = receive()
for message in messages:
    method = message.get("method")
    if method == "initialized" and "indexing" in QUIRKS:
        progress(kind="begin", title="Index")
    elif method == "textDocument/references" and "busy" in QUIRKS:
        QUIRKS.remove("busy")
        progress(kind="begin", title="Index")
        send(id=message["id"], result=[])
        for _ in range(3):  # So the client has taken in the answer by then.
            send(id="busy", method="workspace/workspaceFolders")
            next(each for each in messages if each.get("id") == "busy")
        progress(kind="end")
    elif method == "exit" and "stubborn" not in QUIRKS:
        break
    elif method == "textDocument/hover" and "nosy" in QUIRKS:
        send(id="first", method="workspace/configuration", params={"items": [{"section": "odd"}]})
        send(id=message["id"], method="odd/unheardOf")
        replies = (each for each in messages if "method" not in each)
        first, second = next(replies), next(replies)
        heard = f"{first['id']}: {first['result'][0]['mood']}; {second['error']['code']}"
        send(id=message["id"], result={"contents": heard})
    elif method and "id" in message and (result := answer(method)) != "hang":
        send(id=message["id"], result=result)
if "stubborn" in QUIRKS:
    signal.pause()
