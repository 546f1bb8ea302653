"""A scripted language server, for faults and races that a real one will not show on demand.

Its argument says how results travel: `pull`, `version` (pushes that carry one) or `plain` (pushes
that do not). The text of a file says what they are, line by line:

    ERROR message, WARNING message, HINT message    a diagnostic
    NEEDS word     an error unless some file in the same folder has the line `HAS word`;
                   `NEEDS one+other` needs both
    QUOTES file    an error with a code, whose message is that file's first line
    !hang          no result            !crash   exit with status 7
    !refuse        the pull fails       !waves   an empty push; the real one follows a hover
    !late          the result is held until the next change, or a hover
    !garble        the pull's answer is unreadable

Further arguments are quirks of `pull`:

    providers      it registers one provider for errors, and one for warnings in `*.w.txt`; a hover
                   on the line `!unregister` withdraws the first
    tardy          with `providers`: it registers only for errors, once `register.txt` is opened
    selector       it offers pulls only for `*.pulled.txt`, and pushes the rest
    saves          its pulls have no errors: those are pushed, once a file is saved
    held           that push waits for a hover
    watches        it registers a watch on the folder `unrelated`

A pull for a file gets no answer while the folder `.git` beside it has a file `NAME.stall`,
which then reads `asked`.
"""

import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from scripted_stdio import receive, send

MODE, *QUIRKS = sys.argv[1:]
PULL = "textDocument/diagnostic"
SEVERITIES = {"ERROR": 1, "WARNING": 2, "HINT": 4}
texts = {}
held = []


def path_of(params):
    return Path(unquote(params["textDocument"]["uri"].removeprefix("file://")))


def is_had(word, path):
    files = {*path.parent.glob(f"*{path.suffix}"), *texts}
    return any(f"HAS {word}" in (texts[f] if f in texts else f.read_text()) for f in files)


def is_stalled(path):
    with suppress(OSError), open(path.parent / f".git/{path.name}.stall", "r+") as mark:
        return mark.write("asked")


def quote(path, line):
    start = {"line": line, "character": 0}
    message = (texts[path] if path in texts else path.read_text()).partition("\n")[0]
    return {"range": {"start": start, "end": start}, "code": "quote", "message": message}


def diagnose(path):
    found = []
    for number, line in enumerate(texts[path].split("\n")):
        word, _, message = line.partition(" ")
        if word == "NEEDS" and not all(is_had(each, path) for each in message.split("+")):
            word, message = "ERROR", f"nothing has {message}"
        if word == "QUOTES":
            found.append(quote(path.with_name(message), number))
        if word in SEVERITIES:
            span = {"start": {"line": number, "character": 0}}
            span["end"] = {"line": number, "character": len(word)}
            found.append({"range": span, "severity": SEVERITIES[word], "message": message})
    return found


def deliver(path, message):
    if "!crash" in texts[path]:
        sys.stderr.write("scripted crash\n")
        sys.exit(7)
    if "!late" in texts[path] or "!waves" in texts[path]:
        held.append(message)
    elif "!hang" not in texts[path]:
        send(message)


def release():
    while held:
        send(held.pop(0))


def on_text(params, text):
    path, late = path_of(params), held[:]
    texts[path] = text
    held.clear()
    if MODE != "pull" or ("selector" in QUIRKS and ".pulled." not in path.name):
        about = {"uri": params["textDocument"]["uri"]}
        if MODE == "version":
            about["version"] = params["textDocument"]["version"]
        push = {"method": "textDocument/publishDiagnostics", "params": about | {"diagnostics": []}}
        if "!waves" in text:
            send(push)
        deliver(path, push | {"params": about | {"diagnostics": diagnose(path)}})
    for message in late:
        send(message)


def register(name, pattern):
    options = {"identifier": name, "documentSelector": [{"pattern": pattern}]}
    entry = {"id": name, "method": PULL, "registerOptions": options}
    send({"id": name, "method": "client/registerCapability", "params": {"registrations": [entry]}})


def only(severity, path):
    return [each for each in diagnose(path) if each["severity"] == SEVERITIES[severity]]


for message in receive():
    params, reply = message.get("params"), {"id": message.get("id")}
    match message.get("method"):
        case "initialize":
            offers = {"textDocumentSync": 1, "hoverProvider": True}
            offers |= {"diagnosticProvider": {}} if MODE == "pull" else {}
            if "providers" in QUIRKS or "selector" in QUIRKS:
                del offers["diagnosticProvider"]
            if "saves" in QUIRKS:
                offers["textDocumentSync"] = {"change": 1, "save": True}
            send(reply | {"result": {"capabilities": offers, "serverInfo": {"name": "scripted"}}})
        case "textDocument/didOpen" if "tardy" in QUIRKS and path_of(params).stem == "register":
            on_text(params, params["textDocument"]["text"])
            register("ERROR", "**/*.txt")
        case "initialized" if "providers" in QUIRKS and "tardy" not in QUIRKS:
            register("ERROR", "**/*.txt")
            register("WARNING", "**/*.w.txt")
        case "initialized" if "selector" in QUIRKS:
            register("ERROR", "**/*.pulled.txt")
        case "initialized" if "watches" in QUIRKS:
            watch = {"id": "watch", "method": "workspace/didChangeWatchedFiles"}
            watch["registerOptions"] = {"watchers": [{"globPattern": "unrelated/**"}]}
            given = {"registrations": [watch]}
            send({"id": "watch", "method": "client/registerCapability", "params": given})
        case "textDocument/didSave":
            found = params["textDocument"] | {"diagnostics": only("ERROR", path_of(params))}
            held.append({"method": "textDocument/publishDiagnostics", "params": found})
            if "held" not in QUIRKS:
                release()
        case "textDocument/didOpen":
            on_text(params, params["textDocument"]["text"])
        case "textDocument/didChange":
            on_text(params, params["contentChanges"][0]["text"])
        case "textDocument/didClose":
            del texts[path_of(params)]
        case "textDocument/diagnostic" if "!refuse" in texts[path_of(params)]:
            send(reply | {"error": {"code": -32603, "message": "scripted refusal"}})
        case "textDocument/diagnostic" if "!garble" in texts[path_of(params)]:
            send(reply | {"result": {"kind": "full", "items": "garbled"}})
        case "textDocument/diagnostic" if is_stalled(path_of(params)):
            pass
        case "textDocument/diagnostic" if QUIRKS:
            items = only(params.get("identifier", "WARNING"), path_of(params))
            send(reply | {"result": {"kind": "full", "items": items}})
        case "textDocument/diagnostic":
            result = {"kind": "full", "items": diagnose(path_of(params))}
            deliver(path_of(params), reply | {"result": result})
        case "textDocument/hover":
            release()
            line = texts[path_of(params)].split("\n")[params["position"]["line"]]
            if line == "!unregister":
                gone = {"unregisterations": [{"id": "ERROR", "method": PULL}]}
                send({"id": "gone", "method": "client/unregisterCapability", "params": gone})
            send(reply | {"result": {"contents": line}})
        case "shutdown":
            send(reply | {"result": None})
        case "exit":
            break
