"""Markdown: links that lead nowhere. marksman judges a wiki's, and the disk the ordinary ones."""

import os
import posixpath
import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from ...replay.model.diagnostic import WARNING
from ...replay.model.events import Json, Received
from ...replay.protocol.positions import split_lines, to_units, without_bom
from ..lsp.answering import diagnostic_at
from ..lsp.barrier import BarrierChecker
from ..lsp.client import EventSink, Response, ServerTimeout
from ..lsp.diagnostics import CHECK_SECONDS, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.sources import read_if_possible

# It pushes in the order of the files' names, and this one comes last.
_CANARY = "\uffee.md"
# Only a site's generator knows where `/` is, or what a placeholder stands for.
_RELATIVE_DOCUMENT = re.compile(r"(?!/)([^:#?{}$]+\.(?:md|markdown))(?:[#?].*)?", re.I)


class Link(NamedTuple):
    """The `target` as it is written, at a place that is counted from 1."""

    target: str
    line: int
    column: int


@lru_cache(maxsize=256)
def links_in(text: str) -> list[Link]:
    """The links and link definitions that name another document by a relative path."""
    from markdown_it import MarkdownIt  # It is slow to import, and most projects never need it.

    if not re.search(r"\.(?:md|markdown)", text, re.I):
        return []
    parser, found = MarkdownIt("commonmark", {"store_labels": True}).enable("table"), Json()
    targets = [
        (str(each.attrs["href"]), block.map or [0, 0])
        for block in parser.parse(text, found)
        for each in block.children or ()
        if each.type == "link_open" and "label" not in each.meta
    ]
    definitions = found.get("references", {}).items()
    targets += [(each["href"], each["map"]) for label, each in definitions if label[0] != "^"]
    lines, links = split_lines(text), list[Link]()
    for address, (first, end) in targets:
        if named := _RELATIVE_DOCUMENT.fullmatch(target := unquote(address)):
            # The parser gives only the lines of the paragraph.
            written = rf"(?:\]\(|\]:|^)\s*<?({re.escape(target)}|{re.escape(address)})"
            places = (
                Link(named[1], n + 1, to_units(lines[n], each.start(1) + 1, "utf-16") + 1)
                for n in range(first, end)
                for each in re.finditer(written, lines[n])
            )
            links.append(next((p for p in places if p not in links), Link(named[1], first + 1, 1)))
    return links


class MarksmanChecker(BarrierChecker):
    """No request waits for its pushes. So a document that is on no disk is given a new broken
    link after each change, and the push for that is the last of its round."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._canary = os.path.relpath(f"{server.client.root}/{_CANARY}", server.client.workspace)
        # The revisions of the documents at which the canary was last changed, and last reported.
        self._asked, self._answered = 0, 0

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        result = await super().ask(path, tape)
        document = self.server.documents.open.get(path)
        text = document.sent if document else read_if_possible(self.server.site.workspace, path)
        missing = [
            diagnostic_at(line, column, severity=WARNING, message=f"No document is at '{target}'")
            for target, line, column in links_in(without_bom(text or ""))
            if not self._exists(target, path)
        ]
        return result._replace(added=({"result": {"items": missing}},)) if missing else result

    async def barrier(self, path: str, tape: EventSink) -> Response:
        server, documents = self.server, self.server.documents
        while self._answered < documents.revision:
            await self._round(documents.revision)
        about = {"textDocument": {"uri": documents.uri(path)}}
        return await server.client.request(
            "textDocument/documentSymbol", about, tape, CHECK_SECONDS
        )

    def on_message(self, event: Received) -> None:
        super().on_message(event)
        if event.path == self._canary and (link := re.search(r"round(\d+)", str(event.message))):
            self._answered = int(link[1])
            self.server.capabilities.wake()

    def _exists(self, target: str, path: str) -> bool:
        """A deleted document is open while the server is shown the old texts."""
        linked = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        is_open = linked in self.server.documents.open
        return is_open or os.path.exists(os.path.join(self.server.site.workspace, linked))

    async def _round(self, revision: int) -> None:
        if self._asked < revision:
            self._change_canary(revision)
        await self.server.until(lambda: self._answered >= revision, CHECK_SECONDS)
        if self._answered < revision:
            raise ServerTimeout(f"{self.server.client.label} said nothing in {CHECK_SECONDS} s")

    def _change_canary(self, revision: int) -> None:
        text = f"[[#round{revision}]]"
        document = {"uri": self.server.documents.uri(self._canary), "version": revision}
        if self._asked:
            method, params = (
                "didChange",
                {"textDocument": document, "contentChanges": [{"text": text}]},
            )
        else:
            method, params = (
                "didOpen",
                {"textDocument": document | {"languageId": "markdown", "text": text}},
            )
        self.server.client.notify(f"textDocument/{method}", params, ())
        self._asked = revision


def without_wiki_links(launch: Launch, site: Site) -> Launch:
    """Outside a wiki, `[[toc]]` and `[[bin]]` are text. Only such links are errors to marksman."""
    if launch.is_users or os.path.exists(f"{site.project}/.marksman.toml"):
        return launch
    return replace(launch, false_alarms=(*launch.false_alarms, "Error: *"))


MARKDOWN = ServerSpec(
    "markdown",
    {".md": "markdown", ".markdown": "markdown"},
    (
        Launch(
            ("marksman", "server"),
            capabilities={"diagnosticProvider": {}},
            fit=without_wiki_links,
            false_alarms=(
                "Warning: Ambiguous link *",  # An ordinary link names one file.
                "Warning: Link to non-existent document *",  # It looks for the name in any folder.
                "Warning: Link to non-existent link definition *",  # So `a[0][1]` is plain text.
            ),
            checks_unopened=True,
            finds_unsaved=True,
            reads_on_open=True,
            checker=MarksmanChecker,
        ),
    ),
    install="brew install marksman, or conda install -c conda-forge marksman",
    markers=(".marksman.toml",),
    restart_triggers=(".marksman.toml",),
    is_prose=True,
    sample={"planted.md": "# Planted\n\n[[#missing]]\n", ".marksman.toml": ""},
)
