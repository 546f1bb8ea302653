"""Starts the MCP server that `lsptape init claude` wrote down, and asks it one question."""

import json
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, stdio_client


async def main():
    entry = json.loads(Path(".mcp.json").read_text())["mcpServers"]["lsptape"]
    async with Client(stdio_client(StdioServerParameters(**entry))) as client:
        question = {"operation": "documentSymbol", "file_path": "replay.py"}
        answer = await client.call_tool("lsp", question)
    assert not answer.is_error and "OWNER" in answer.content[0].text, answer


anyio.run(main)
