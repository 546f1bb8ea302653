"""A scripted MCP server, whose one tool writes a file."""

import json
import sys
from pathlib import Path

FIELDS = {"path": {"type": "string"}, "text": {"type": "string"}}
TOOL = {
    "name": "save",
    "inputSchema": {"type": "object", "properties": FIELDS},
    "annotations": {"destructiveHint": False, "openWorldHint": False},
}

for request in map(json.loads, sys.stdin):
    match request:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"serverInfo": {"name": "saver", "version": "1"}, "protocolVersion": version}
            answer = {"result": about | {"capabilities": {"tools": {}}}}
        case {"method": "tools/list"}:
            answer = {"result": {"tools": [TOOL]}}
        case {"method": "tools/call", "params": {"arguments": {"path": path, "text": text}}}:
            Path(path).write_text(text)
            answer = {"result": {"content": [{"type": "text", "text": "Saved."}]}}
        case _:
            answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
