"""What the tests of servers and of the `lsp` tool share."""

import json
import re
import sys
from pathlib import Path

from tests.support.programs import TOOLS
from tests.support.workspace import wait_until

TYPESCRIPT_7 = [
    str(TOOLS / "ts7/node_modules/.bin" / name) for name in ("typescript-language-server", "tsc")
]


def odd_entry(*quirks, extension=".txt", **more):
    """An `lsp.json` entry for odd_server.py."""
    arguments = [str(Path(__file__).with_name("odd_server.py")), *quirks]
    languages = {extension: "text"}
    entry = {"command": sys.executable, "args": arguments, "extensionToLanguage": languages}
    return entry | {"pullOnly": True} | more


def answer_with(ws, answers):
    """What odd_server.py answers from now on, by method."""
    (ws.home / "answers.json").write_text(json.dumps(answers))


def span(line, character=0, length=1):
    start = {"line": line, "character": character}
    return {"start": start, "end": start | {"character": character + length}}


def places(answer):
    """The rows of an answer, without their lines of source."""
    return [re.sub(r"(?<=\d): .*", "", row) for row in answer.split("\n")]


def told(ws, path, text, wanted, **arguments):
    """All that an agent hears after an edit, with it or at later turns, up to `wanted`."""
    heard = [ws.edit(path, text, **arguments)]
    wait_until(lambda: wanted in "".join(heard) or heard.append(ws.turn(**arguments)))
    return "\n".join(filter(None, heard))


def servers(ws):
    """The rows of `status`, by name and root."""
    rows = ws.ask("status")["data"]["servers"]
    return {(row["name"], Path(row["root"]).relative_to(ws.root).as_posix()): row for row in rows}


def sent(ws, method, session=None):
    return [event.message for event in ws.events("sent", session) if event.method == method]
