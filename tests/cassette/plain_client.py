"""The least of a client, with no imports of ours. As a script, it is a suite of one test per text.

`plain_client.py COMMAND TEXT…` pulls the diagnostics of each text in a temporary project with a
server of its own, and prints them. It passes whatever they are. `TEXT+OTHER` puts OTHER on disk.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


class Client:
    def __init__(self, command, root, env=None):
        self.root, self._id = Path(root), 0
        self.process = subprocess.Popen(
            command, cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            start_new_session=True,
        )  # fmt: skip
        self.ask("initialize", rootUri=self.root.as_uri(), capabilities={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        """The next message, or None at the end."""
        if header := self.process.stdout.readline():
            return json.loads(self.process.stdout.read(2 + int(header.split(b":")[1])))
        return None

    def ask(self, method, **params):
        self._id += 1
        self.send(id=self._id, method=method, params=params)
        return next((m.get("result") for m in iter(self.receive, None) if "method" not in m), None)

    def open(self, text, name="a.txt"):
        document = {"uri": (self.root / name).as_uri(), "version": 1, "text": text}
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def hover(self, text, name="a.txt"):
        self.open(text, name)
        file, start = {"uri": (self.root / name).as_uri()}, {"line": 0, "character": 0}
        return (self.ask("textDocument/hover", textDocument=file, position=start) or {}).get(
            "contents"
        )

    def end(self):
        self.ask("shutdown")
        self.process.communicate()
        return self.process.returncode


if __name__ == "__main__":
    for words in sys.argv[2:]:
        text, _, on_disk = words.partition("+")
        with TemporaryDirectory() as folder:
            Path(folder, "other.txt").write_text(on_disk)
            client = Client(shlex.split(sys.argv[1]), folder)
            client.open(text)
            found = client.ask(
                "textDocument/diagnostic", textDocument={"uri": f"file://{folder}/a.txt"}
            )
            print(*(each["message"] for each in (found or {}).get("items", [])), end=";")
            client.end()
