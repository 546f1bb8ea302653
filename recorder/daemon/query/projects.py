"""Carries a search over to a repository's other projects, or says which of them it left out."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import ExitStack
from itertools import chain

from ...lsp.client import Excluded, ServerError
from ...lsp.diagnostics import CHECK_SECONDS
from ...lsp.server import Server
from ...lsp.spec import ServerSpec
from ...servers.pool import Project
from .context import QueryContext

Search = Callable[[Server], Awaitable[object]]


async def search_other_projects(
    context: QueryContext,
    asked: list[Server],
    name: str,
    search: Search | str,
    also: Collection[str] = (),
) -> None:
    """Searches each project that has the name, and that the `asked` servers may have passed over.

    In place of a search, a string says why none can be made. The files `also` count as having it.
    """
    context.sought, config = name, context.session.config
    milliseconds = context.session.state.rules.request_timeout_ms
    deadline = time.monotonic() + milliseconds / 1000
    names = {server.spec.name for server in asked if not server.spec.independent}
    for spec in (each for each in (*config.servers, *config.fallbacks) if each.name in names):
        await _note_excluded(context, spec, asked, name)
        for project, paths in (await _candidates(context, spec, asked, name, also)).items():
            if context.operation.edits:  # It is all or nothing, so each project gets its time.
                deadline = time.monotonic() + milliseconds / 1000
            if isinstance(search, str):
                if project == context.session.pool.project(context.path, spec, config):
                    continue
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
            context.leave_out(cause, project.folder or ".")
            context.failures.append(f"{project.folder or '.'} was not searched: {cause}")


async def _note_excluded(
    context: QueryContext, spec: ServerSpec, asked: list[Server], name: str
) -> None:
    """Names the files that have the name, and that a server's search of all its files passes by."""
    session, is_symbol_search = context.session, context.query.operation == "workspaceSymbol"
    layout = await session.pool.layout(spec, session.config, [context.path])
    servers = {
        path: server
        for path, project in layout.items()
        if (server := project.instance.server) and server in asked and server.checker.searches_all
    }
    found = await session.disk.mentions([*servers], [name], in_part=is_symbol_search)
    for path in found.get(name, []):
        cause = servers[path].exclusion(path, session.disk.text(path) or "")
        is_followed = context.operation.edits and servers[path].checker.omits(path)
        if cause and path != context.path and not is_followed:
            context.leave_out(cause, path)


async def _candidates(
    context: QueryContext, spec: ServerSpec, asked: list[Server], name: str, also: Collection[str]
) -> dict[Project, list[str]]:
    """The projects still to search, likeliest first, each with its files that have the name."""
    session, is_symbol_search = context.session, context.query.operation == "workspaceSymbol"
    layout = await session.pool.layout(spec, session.config, [context.path])
    unsearched = {
        project
        for project in set(layout.values())
        if not (server := project.instance.server)
        or server not in asked
        or not server.checker.searches_all
    }
    if not unsearched:
        return {}
    files = [path for path, project in layout.items() if project in unsearched]
    found = (await session.disk.mentions(files, [name], in_part=is_symbol_search)).get(name, [])
    renaming = re.compile(rf"\b{re.escape(name)} as (\w+)")
    texts = (session.disk.text(path) or "" for path in ([] if is_symbol_search else found))
    aliases = {alias for text in texts for alias in renaming.findall(text)}
    found += chain(*(await session.disk.mentions(files, aliases)).values())
    if context.path and "export default" in context.text(context.path):  # Importers name it.
        distances = (await session.disk.index.load(spec.sources)).importers([context.path])
        found += [path for path in files if distances.get(path) == 1]
    found += [path for path in also if layout.get(path) in unsearched]
    by_project: dict[Project, list[str]] = {}
    for path in found:
        by_project.setdefault(layout[path], []).append(path)
    ranked = sorted(by_project.items(), key=lambda item: -len(item[1]))
    return dict(ranked)


async def _search(
    context: QueryContext, project: Project, paths: list[str], search: Search
) -> None:
    """Searches from one file of each of the server's own projects: a folder may hold several."""
    server, disk = await project.instance.ready(context.session), context.session.disk
    await server.can_be_asked()
    anchors: dict[str, str] = {}
    with server.urgently():
        for path in sorted(set(paths), key=lambda each: (each != context.path, each)):
            try:
                anchors.setdefault(
                    await server.checker.project_of(path, disk.text(path) or ""), path
                )
            except ServerError as error:
                if path != context.path:
                    context.leave_out(str(error), path)
                if not isinstance(error, Excluded):
                    context.failures.append(f"{path} was not searched: {error}")
        is_symbol_search = context.query.operation == "workspaceSymbol"
        for anchor in anchors.values():
            if anchor != context.path or is_symbol_search:  # Else the first search had it.
                await _search_from(context, server, anchor, search)


async def _search_from(context: QueryContext, server: Server, anchor: str, search: Search) -> None:
    documents, client = server.documents, server.client
    with ExitStack() as stack:
        for path in filter(None, (context.path, anchor)):
            stack.enter_context(documents.borrowed(path, context.session.disk.text(path) or ""))
        if not server.has_answered:  # Its first diagnostics show that it has loaded.
            await server.checker.check(anchor, client.own)
        # typescript-language-server looks for symbols in the project that it last heard of.
        params = {"textDocument": {"uri": documents.uri(anchor)}}
        await client.request("textDocument/documentSymbol", params, client.own, CHECK_SECONDS)
        await search(server)
