"""A server that clears a file's diagnostics at once, and pushes the real ones a moment later."""

import json
import sys
import time

START = {"line": 0, "character": 0}


def send(message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    match json.loads(sys.stdin.buffer.read(int(header.split(b":")[1]))):
        case {"id": request}:
            send({"id": request, "result": {"capabilities": {"textDocumentSync": 1}}})
        case {"method": "textDocument/didOpen", "params": {"textDocument": document}}:
            error = {"range": {"start": START, "end": START}, "message": document["text"]}
            for wave in ([], [error]):
                params = {"uri": document["uri"], "diagnostics": wave}
                send({"method": "textDocument/publishDiagnostics", "params": params})
                time.sleep(0.2)
        case {"method": "exit"}:
            break
