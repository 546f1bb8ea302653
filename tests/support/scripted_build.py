"""A scripted language server, whose arguments make it another build.

A line `ERROR message` is a diagnostic. A hover gives its line, or on these lines something else:

    !disk      the text of b.txt on disk        !setting   the client's setting `colour`
    !crash     exit with status 7               !hang      no answer

    suffix=S   added to each message and hover  strict     `WARN` lines are diagnostics too
    slow=N     seconds before each result       waves      an empty push comes first
    debounce   a push after 0.3 s with no change  pulls    no pushes
    busy       the first hover is turned down   stale      a pull with an id is always `unchanged`
    twice      each answer comes twice          status=N   the exit status after `exit`
    lingers    `exit` does not end it           library=P  a definition is in the file P
"""

import os
import sys
import threading
import time
from pathlib import Path
from urllib.parse import unquote

from scripted_stdio import receive, send

BUILD = dict(word.partition("=")[::2] for word in sys.argv[1:])
SUFFIX, OWN = BUILD.get("suffix", ""), os.getpid()
texts, timers = {}, {}


def diagnose(uri):
    found = []
    for number, line in enumerate(texts[uri].split("\n")):
        word, _, words = line.partition(" ")
        if word == "ERROR" or (word == "WARN" and "strict" in BUILD):
            span = {"start": {"line": number, "character": 0}}
            span["end"] = {"line": number, "character": 1}
            found.append({"range": span, "severity": 1, "message": words + SUFFIX, "data": OWN})
    return found[::-1]


def publish(uri, diagnostics):
    params = {"uri": uri, "diagnostics": diagnostics}
    send({"method": "textDocument/publishDiagnostics", "params": params})


def on_text(uri, text):
    texts[uri] = text
    if "waves" in BUILD:
        publish(uri, [])
    if seconds := 0.3 if "debounce" in BUILD else float(BUILD.get("slow", 0)):
        if uri in timers:
            timers[uri].cancel()
        timers[uri] = threading.Timer(seconds, publish, [uri, diagnose(uri)])
        timers[uri].start()
    elif "pulls" not in BUILD:
        publish(uri, diagnose(uri))


def hover(uri, line):
    time.sleep(float(BUILD.get("slow", 0)))
    match words := texts[uri].split("\n")[line]:
        case "!crash":
            sys.exit(sys.stderr.write("scripted crash\n") and 7)
        case "!hang":
            return None
        case "!disk":
            words = Path(unquote(uri[7:])).with_name("b.txt").read_text()
        case "!setting":
            params = {"items": [{"section": "colour"}]}
            send({"id": "c", "method": "workspace/configuration", "params": params})
            words = next(receive())["result"][0]
    if BUILD.pop("busy", None) is not None:
        return {"error": {"code": -32801, "message": "content modified"}}
    return {"result": {"contents": words + SUFFIX}}


def answer(method, params, uri):
    match method:
        case "initialize":
            return {"result": {"capabilities": {"textDocumentSync": 2, "hoverProvider": True}}}
        case "textDocument/hover":
            return hover(uri, params["position"]["line"])
        case "textDocument/definition":
            return {"result": {"uri": f"file://{BUILD['library']}"}}
        case "workspace/executeCommand" | "own/count":
            return {"result": {"name": "lines", "data": f"1{SUFFIX}"}}
        case "textDocument/completion":
            return {"result": [{"label": name, "data": [OWN, name]} for name in "ba"]}
        case "completionItem/resolve":
            is_own = params["data"] == [OWN, params["label"]]
            return {"result": params | {"detail": "found" if is_own else "lost"}}
        case "textDocument/diagnostic":
            name, given = f"{OWN} {texts[uri]}", params.get("previousResultId")
            if given == name or (given and "stale" in BUILD):
                return {"result": {"kind": "unchanged", "resultId": given}}
            return {"result": {"kind": "full", "resultId": name, "items": diagnose(uri)}}
    return {"result": None}


for message in receive():
    method, params = message.get("method"), message.get("params") or {}
    uri = params.get("textDocument", {}).get("uri")
    if method == "exit":
        time.sleep(60 * ("lingers" in BUILD))
        sys.exit(int(BUILD.get("status", 0)))
    if method == "textDocument/didOpen":
        on_text(uri, params["textDocument"]["text"])
    elif method == "textDocument/didChange":
        on_text(uri, params["contentChanges"][0]["text"])
    elif "id" in message and (outcome := answer(method, params, uri)):
        for _ in range(1 + ("twice" in BUILD)):
            send({"id": message["id"], **outcome})
