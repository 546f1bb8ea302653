"""Markdown: marksman, which finds links that lead nowhere."""

import os
import posixpath
import re
from urllib.parse import unquote

from msgspec.structs import replace

from ...replay.model.events import Json, Received
from ..lsp.barrier import BarrierChecker
from ..lsp.client import EventSink, Excluded, Response, ServerTimeout
from ..lsp.diagnostics import CHECK_SECONDS
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Site

# It pushes in the order of the files' names, and this one comes last.
_CANARY = "\uffee.md"
_PROJECT_MARKS = (".git/", ".hg/", ".marksman.toml")
_LINK_TO_ANOTHER = r"\]\(<?(?![</])([^():#\n]*\.(?:md|markdown))\b"
_NO_DOCUMENT = r"Link to non-existent document '([^/].*)'"


class MarksmanChecker(BarrierChecker):
    """No request waits for its pushes. So a document that is on no disk is given a new broken
    link after each change, and the push for that is the last of its round."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._canary = os.path.relpath(f"{server.client.root}/{_CANARY}", server.client.workspace)
        # The revisions of the documents at which the canary was last changed, and last reported.
        self._asked, self._answered = 0, 0

    async def admit(self, path: str, text: str) -> None:
        """Without a mark, such as in a worktree, it follows no link to another document."""
        if any(os.path.exists(f"{self.server.client.root}/{each}") for each in _PROJECT_MARKS):
            return
        for target in re.findall(_LINK_TO_ANOTHER, text):
            if not self._exists(target, path):
                raise Excluded(
                    f"it may link to {target}, which does not exist. marksman judges that only "
                    "beside a `.git` folder or a `.marksman.toml`"
                )

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        for each in diagnostics:
            target = re.fullmatch(_NO_DOCUMENT, str(each.get("message")))
            if target and self._exists(target[1], path):
                return f"it links to {target[1]}, which exists, but where marksman does not look"
        return None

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
        folder = posixpath.dirname(posixpath.join(self.server.client.workspace, path))
        return os.path.isfile(f"{folder}/{unquote(target)}")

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
                "Warning: Link to * document '/*",  # Only a site's generator knows where `/` is.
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
