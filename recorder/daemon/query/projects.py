"""Carries a search over to a repository's other projects, or says which of them it left out."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from ...lsp.client import ServerError
from ...lsp.server import Server
from ...servers.pool import Project
from ...workspace.imports import WORD
from .context import QueryContext

Search = Callable[[Server], Awaitable[object]]


async def search_other_projects(
    context: QueryContext, asked: list[Server], name: str, search: Search | str
) -> None:
    """Searches each project that has the name and that the `asked` servers may have passed over.

    In place of a search, a string says why none can be made.
    """
    rules = context.session.state.rules
    deadline = time.monotonic() + rules.request_timeout_ms / 1000
    for project, anchor in (await _candidates(context, asked, name)).items():
        cause = search if isinstance(search, str) else None
        try:
            if not isinstance(search, str):
                async with asyncio.timeout(deadline - time.monotonic()):
                    await _search(context, project, anchor, search)
        except TimeoutError:
            cause = f"no answer within request_timeout_ms={rules.request_timeout_ms}"
        except ServerError as error:
            cause = str(error)
        if cause:
            context.left_out.setdefault(cause, []).append(project.folder or ".")


def name_at(line: str, character: int) -> str:
    return next((word[0] for word in WORD.finditer(line) if word.end() + 1 >= character), "")


async def _candidates(context: QueryContext, asked: list[Server], name: str) -> dict[Project, str]:
    """The projects still to search, likeliest first, each with a file that would be found in it."""
    session, candidates = context.session, dict[Project, list[str]]()
    is_symbol_search = context.query.operation == "workspaceSymbol"
    for spec in {
        server.spec.name: server.spec for server in asked if not server.spec.independent
    }.values():
        spec = next((each for each in session.config.servers if each.name == spec.name), spec)
        layout = await session.pool.layout(spec, session.config)
        projects = set(layout.values())
        own = layout.get(context.path) if len(projects) > 1 else next(iter(projects), None)
        done = {
            project
            for project in projects
            if project.instance.server in asked
            and (project == own or project.instance.server.checker.searches_all)
        }
        if not (
            files := [path for path, each in layout.items() if each not in done]
            if done != projects
            else []
        ):
            continue
        found = (await session.disk.mentions(files, [name], in_part=is_symbol_search)).get(name, [])
        if "export default" in session.text(context.path):  # Its importers choose its name.
            distances = (await session.disk.load(spec.sources)).importers([context.path])
            found += [path for path in files if distances.get(path) == 1]
        for path in found:
            candidates.setdefault(layout[path], []).append(path)
    ranked = sorted(candidates.items(), key=lambda item: -len(item[1]))
    return {project: max(paths, key=lambda path: "src/" in path) for project, paths in ranked}


async def _search(context: QueryContext, project: Project, anchor: str, search: Search) -> None:
    session = context.session
    server = await project.instance.ready(session)
    await server.can_be_asked()
    texts = {path: session.disk.text(path) or "" for path in (anchor, context.path) if path}
    opened = [path for path in texts if path not in server.documents.open]
    with server.urgently():
        try:
            await server.checker.can_affect(anchor, texts[anchor], {})  # Loads its project.
            for path, text in texts.items():
                server.documents.borrow(path, text)
            if not server.has_answered:  # Its first diagnostics show that it has loaded.
                await server.checker.check(anchor, server.client.own)
            await search(server)
        finally:
            for path in opened:
                server.documents.give_back(path)
