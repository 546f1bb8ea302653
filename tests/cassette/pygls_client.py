"""A small editor written with pygls: it opens a file, asks, edits, and asks again."""

import asyncio

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

TEXT = 'def double(n: int) -> int:\n    return 2 * n\n\n\nsmile = "😀"; four: str = double(2)\n'


async def session(command, root, env):
    """What it saw, with no trace of its folder."""
    client, pushes = LanguageClient("editor", "1"), asyncio.Queue()
    uri = (root / "sums.py").as_uri()
    (root / "sums.py").write_text(TEXT)

    @client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def on_push(params):
        pushes.put_nowait(params)

    async def look():
        push = await pushes.get()
        place = lsp.TextDocumentIdentifier(uri), lsp.Position(4, 27)
        hover = await client.text_document_hover_async(lsp.HoverParams(*place))
        (definition,) = await client.text_document_definition_async(lsp.DefinitionParams(*place))
        assert push.uri == definition.uri == uri
        return push.diagnostics, hover.contents, definition.range

    await client.start_io(*map(str, command), cwd=root, env=env)
    try:
        async with asyncio.timeout(60):
            folders = [lsp.WorkspaceFolder(root.as_uri(), root.name)]
            hello = lsp.InitializeParams(lsp.ClientCapabilities(), workspace_folders=folders)
            await client.initialize_async(hello)
            client.initialized(lsp.InitializedParams())
            item = lsp.TextDocumentItem(uri, "python", 1, TEXT)
            client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
            before = await look()
            where = lsp.Range(lsp.Position(0, 22), lsp.Position(0, 25))
            change = lsp.TextDocumentContentChangePartial(where, "bytes")
            document = lsp.VersionedTextDocumentIdentifier(2, uri)
            client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
            return before, await look()
    finally:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()
