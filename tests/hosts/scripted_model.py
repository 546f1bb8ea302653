"""A scripted model on loopback. It speaks each host's streaming API, and keeps every request.

Each request that offers tools gets the script's next step: a call `(tool, arguments)`, or text.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A step that holds this tells Gemini that its context is full.
FULL_CONTEXT = "full-context"


def messages(step, call_id):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": call_id, "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step, call_id):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": step[0], "input": step[1]}
    else:
        namespace, _, name = step[0].rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name}
        item |= {"arguments": json.dumps(step[1])} | ({"namespace": namespace} if namespace else {})
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


def generate_content(step, call_id):
    is_text = isinstance(step, str)
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    is_full = FULL_CONTEXT in json.dumps(step)
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10**6 * is_full}}]


def chat_completions(step, call_id):
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": call_id, "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    return [
        {"id": call_id, "choices": [{"index": 0, "delta": delta}]},
        {"id": call_id, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]


APIS = {
    "/messages": messages,
    "/responses": responses,
    ":streamGenerateContent": generate_content,
    "/chat/completions": chat_completions,
}


class ScriptedModel(ThreadingHTTPServer):
    """A step may be a function, which is called for the step when its time comes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def next_step(self, request):
        if not request.get("tools"):  # A title, or the like.
            return "Scripted"
        self.requests.append(request)
        step = self.script.pop(0) if self.script else "Done."
        return step() if callable(step) else step

    def heard(self, text):
        """How often each request holds the text."""
        return [json.dumps(each).count(json.dumps(text)[1:-1]) for each in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path.endswith(":generateContent"):  # Gemini asks for a summary without streaming.
            self._begin("application/json")
            self.wfile.write(json.dumps(generate_content("Summary", "")[0]).encode())
            return
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            self.send_error(404)
            return
        step = self.server.next_step(request)
        self._begin("text/event-stream")
        for event in api(step, f"call_{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api is chat_completions:
            self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass
