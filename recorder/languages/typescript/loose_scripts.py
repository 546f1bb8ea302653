"""Files that no tsconfig holds. A server puts all that are open in one program, where those with no
import or export share their globals, although `tsc FILE` would judge each alone."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from ...lsp.diagnostics import CheckResult
from ...lsp.server import Server

_MODULE = re.compile(r"^[ \t]*(?:import|export)\b(?![ \t]*\()", re.MULTILINE)
_COMMON_JS = re.compile(r"\brequire\(|\bexports[.\[]|\bmodule\.exports\b")
_DECLARATIONS = re.compile(r"\.d\.[cm]?ts$")
# At the end of a text it moves no position.
_OWN_SCOPE = "\nexport {}; // Shown as a module while another script is judged.\n"


class LooseScripts:
    def __init__(self, server: Server, is_loose: Callable[[str], bool]) -> None:
        self._server = server
        self._is_loose = is_loose
        self._turn = asyncio.Lock()
        self._asking = 0

    async def alone(self, path: str, ask: Callable[[], Awaitable[CheckResult]]) -> CheckResult:
        """Asks about a file while no script that it does not refer to has any globals."""
        if not self._is_loose(path):
            return await ask()
        index = await self._server.disk.index.load(self._server.spec.sources)

        def is_foreign(other: str) -> bool:
            return other != path and path not in index.importers([other])

        self._asking += 1
        try:
            async with self._turn:
                result = None
                # Another may be opened, or changed, before the server takes up the question.
                while self._show(is_foreign) or result is None:
                    result = await ask()
                return result
        finally:
            self._asking -= 1
            if not self._asking:  # Navigation does go from one script to another.
                self._show(lambda other: False)

    def _show(self, is_foreign: Callable[[str], bool]) -> bool:
        """Has just the foreign scripts shown as modules. Returns whether any text was sent."""
        documents, has_sent = self._server.documents, False
        for path, document in documents.open.items():
            text = (document.sent or "").removesuffix(_OWN_SCOPE)
            if _is_script(path, text) and self._is_loose(path) and is_foreign(path):
                text += _OWN_SCOPE
            if document.sent not in (None, text):
                documents.show(path, text)
                has_sent = True
        return has_sent


def _is_script(path: str, text: str) -> bool:
    if _DECLARATIONS.search(path) or path.endswith(".vue") or _MODULE.search(text):
        return False
    return path.endswith((".ts", ".tsx")) or not _COMMON_JS.search(text)
