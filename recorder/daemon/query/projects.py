"""Carries a search over to a repository's other projects, or says which of them it left out."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...lsp.client import ServerError
from ...lsp.diagnostics import CHECK_SECONDS
from ...lsp.server import Server
from ...lsp.spec import ServerSpec
from ...servers.pool import Project
from ...workspace.imports import WORD
from .context import QueryContext

Search = Callable[[Server], Awaitable[object]]


async def search_other_projects(
    context: QueryContext, asked: list[Server], name: str, search: Search | str
) -> None:
    """Searches each project that has the name, and that the `asked` servers may have passed over.

    In place of a search, a string says why none can be made.
    """
    milliseconds = context.session.state.rules.request_timeout_ms
    deadline = time.monotonic() + milliseconds / 1000
    names = {server.spec.name for server in asked if not server.spec.independent}
    for spec in (each for each in context.session.config.servers if each.name in names):
        for project, paths in (await _candidates(context, spec, asked, name)).items():
            if isinstance(search, str):
                cause = search
            elif (seconds := deadline - time.monotonic()) <= 0:
                cause = f"the search took over request_timeout_ms={milliseconds}"
            else:
                try:
                    await asyncio.wait_for(_search(context, project, paths, search), seconds)
                    continue
                except TimeoutError:
                    cause = f"the search took over request_timeout_ms={milliseconds}"
                except ServerError as error:
                    cause = str(error)
            context.left_out.setdefault(cause, []).append(project.folder or ".")


def name_at(line: str, character: int) -> str:
    return next((word[0] for word in WORD.finditer(line) if word.end() + 1 >= character), "")


async def _candidates(
    context: QueryContext, spec: ServerSpec, asked: list[Server], name: str
) -> dict[Project, list[str]]:
    """The projects still to search, likeliest first, each with its files that have the name."""
    session, is_symbol_search = context.session, context.query.operation == "workspaceSymbol"
    layout = await session.pool.layout(spec, session.config)
    projects = set(layout.values())
    own = None if is_symbol_search else layout.get(context.path)
    unsearched = {
        project
        for project in projects
        if not (server := project.instance.server)
        or server not in asked
        or not (server.checker.searches_all or project == own or len(projects) == 1)
    }
    if not unsearched:
        return {}
    files = [path for path, project in layout.items() if project in unsearched]
    found = (await session.disk.mentions(files, [name], in_part=is_symbol_search)).get(name, [])
    if "export default" in session.text(context.path):  # Its importers choose its name.
        distances = (await session.disk.load(spec.sources)).importers([context.path])
        found += [path for path in files if distances.get(path) == 1]
    by_project: dict[Project, list[str]] = {}
    for path in found:
        by_project.setdefault(layout[path], []).append(path)
    ranked = sorted(by_project.items(), key=lambda item: -len(item[1]))
    return dict(ranked)


async def _search(
    context: QueryContext, project: Project, paths: list[str], search: Search
) -> None:
    server = await project.instance.ready(context.session)
    await server.can_be_asked()
    documents, client = server.documents, server.client
    disk = context.session.disk
    with server.urgently():
        for anchor in paths:  # The first that a project includes loads that project.
            with suppress(ServerError):
                await server.checker.can_affect(anchor, disk.text(anchor) or "", {})
                break
        texts = {path: disk.text(path) or "" for path in (context.path, anchor) if path}
        borrowed = [path for path in texts if path not in documents.open]
        try:
            for path, text in texts.items():
                documents.borrow(path, text)
            if not server.has_answered:  # Its first diagnostics show that it has loaded.
                await server.checker.check(anchor, client.own)
            # typescript-language-server looks for symbols in the project that it last heard of.
            params = {"textDocument": {"uri": documents.uri(anchor)}}
            await client.request("textDocument/documentSymbol", params, client.own, CHECK_SECONDS)
            await search(server)
        finally:
            for path in borrowed:
                documents.give_back(path)
