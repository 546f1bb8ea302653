"""Asks for the edits of a rename, in every project that has the name."""

import re
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from ....replay.model.events import Json, Place, Replacement
from ....replay.model.operations import OPERATIONS
from ....replay.protocol.edits import covers, edited, in_order, is_among
from ....replay.protocol.shapes import WorkspaceEdit, read_all
from ....replay.render.locations import at
from ....replay.render.text import one_line
from ...languages import refactoring_for
from ...lsp.client import ServerRefusal
from ...lsp.server import Server
from .context import QueryContext
from .overrides import overrides_to_rename
from .plans import replacements
from .positions import Refusal, columns, name_at
from .projects import search_other_projects
from .symbols import locate
from .taken_names import require_free

_REFERENCES = OPERATIONS["findReferences"]


async def ask_for_rename(context: QueryContext) -> None:
    place = await locate(context)
    await _Rename(context, name_at(context.lines(context.path), place)).ask(place)


class _Rename:
    def __init__(self, context: QueryContext, old: str) -> None:
        self._context = context
        self._old = old
        self._new = context.query.new_name or ""
        # Uses that no server renames: in omitted files, or where the definition is a library's.
        self._uses: dict[str, set[Place]] = {}

    async def ask(self, place: Place) -> None:
        context, path = self._context, self._context.path
        self._require_a_name()
        for server in await context.servers():
            params = self._params(server, place)
            response = await context.request(server, context.operation.method, params)
            if texts := _new_texts(response.result):
                break
        else:
            raise Refusal(f"The server can rename nothing at {at(path, place)}.")

        is_alias = f"{self._old} as {self._new}" in texts
        if is_alias and (definition := await self._definition(server, place)):
            await self._from_definition(server, definition, (path, place))
            context.path = path
        else:
            context.cite(server, response)
            await self._in_other_projects(server, place)
        if refactoring_for(path).renames_naively:
            await self._require_own_definition(server, place)
            await self._where_passed_over(server, place)
        self._complete()
        await require_free(context, server, self._old, self._new)

    def _require_a_name(self) -> None:
        context, old, new = self._context, self._old, self._new
        shown = f"`{one_line(new, 80)}`"
        if new == old:
            raise Refusal(f"Its name is {shown} already.")
        is_code = any(spec.is_program for spec in context.session.config.covering(context.path))
        word = new.removeprefix("r#").lstrip("#'").replace("$", "_")
        if new.split() != [new] or (is_code and not word.isidentifier()):
            raise Refusal(f"{shown} cannot be a name.")

    def _params(self, server: Server, place: Place) -> Json:
        return self._context.about(server, self._context.path, place) | {"newName": self._new}

    async def _definition(self, server: Server, place: Place) -> tuple[str, Place] | None:
        """Where the workspace's own code defines the name, unless it has another there."""
        context = self._context
        for path, there in await context.definitions(server, context.path, place):
            is_own = path in context.session.disk.tree.files
            if is_own and name_at(context.lines(path), there) == self._old:
                return path, there
        return None

    async def _from_definition(
        self, server: Server, definition: tuple[str, Place], asked: tuple[str, Place]
    ) -> None:
        """Asked at a use, TypeScript only gives the import an alias, so it is asked anew.

        It then keeps the old name in each re-export. If the use that was asked about goes by that
        name, the re-exports are renamed too.
        """
        context, kept, todo = self._context, f"{self._new} as {self._old}", [definition]
        for context.path, place in todo:
            await self._ask_everywhere(server, place)
            edits = context.navigation().plan().edits
            if len(todo) == 1 and any(
                e.start <= asked[1] <= e.end for e in edits.get(asked[0], ())
            ):
                return
            exports = [(path, e.start) for path in edits for e in edits[path] if e.text == kept]
            todo += [each for each in exports if each not in todo]
        aliases = kept, f"{self._old} as {self._new}"
        for path in {path for path, _ in todo[1:]}:
            plain = (
                Replacement(e.start, e.end, self._new) if e.text in aliases else e
                for e in edits[path]
            )
            context.edits[path] = in_order(set(plain))

    async def _ask_everywhere(self, server: Server, place: Place) -> None:
        context = self._context
        with server.documents.borrowed(context.path, context.text(context.path)):
            await context.ask(server, context.operation.method, self._params(server, place))
            await self._in_other_projects(server, place)

    async def _in_other_projects(self, server: Server, place: Place) -> None:
        search = partial(self._in_project, server, place)
        await search_other_projects(self._context, [server], self._old, search)

    async def _in_project(self, first: Server, place: Place, server: Server) -> None:
        context = self._context
        if server is first or not server.checker.searches_all:
            await context.ask(server, context.operation.method, self._params(server, place))
            return
        with suppress(ServerRefusal):
            await context.ask(server, context.operation.method, self._params(server, place))
        await self._add_references(server, context.path, place)

    async def _add_references(self, server: Server, path: str, place: Place) -> None:
        params = self._context.about(server, path, place)
        params["context"] = {"includeDeclaration": True}  # To ty, an import is one.
        found = await self._context.peek(server, _REFERENCES.method, path, params)
        for file, use in found.places():
            self._uses.setdefault(file, set()).add(use)

    async def _require_own_definition(self, server: Server, place: Place) -> None:
        """To rename only the uses of a library's name or of a module would break them."""
        context, old = self._context, self._old
        edits = context.navigation().plan().edits
        found = await context.definitions(server, context.path, place)
        if any(covers(edits.get(path, ()), there) for path, there in found):
            return
        for path, there in found:
            file, is_own = PurePosixPath(path), path in context.session.disk.tree.files
            module = file.parent.name if file.stem == "__init__" else file.stem
            if there == (1, 1) and module == old:
                advice = f"to rename it, use moveFile on {path}" if is_own else "it is a library's"
                raise Refusal(f"`{old}` is a module: {advice}.")
            if not is_own and not re.search(rf"\bas\s+{old}\b", context.text(context.path)):
                raise Refusal(
                    f"`{old}` is defined in {one_line(path)}, which is not to be changed."
                )

    async def _where_passed_over(self, first: Server, place: Place) -> None:
        context, session = self._context, self._context.session
        layout = await session.pool.layout(first.spec, session.config, [context.path])
        having = (await session.disk.mentions(layout, [self._old])).get(self._old, [])
        await self._through_re_exports(first, place, having)
        await self._with_overrides(having)
        for path in having:
            if server := layout[path].instance.running:
                await self._trace(server, path)

    async def _through_re_exports(self, server: Server, place: Place, paths: list[str]) -> None:
        """ty renames only part of what `import a as a` joins, but finds all of it as references."""
        context, re_export = self._context, rf"\b({re.escape(self._old)})\s+as\s+\1\b"
        is_re_exported = any(re.search(re_export, context.text(path)) for path in paths)
        if is_re_exported and (definition := await self._definition(server, place)):
            path, there = definition
            with server.documents.borrowed(path, context.text(path)):
                await self._add_references(server, path, there)

    async def _with_overrides(self, paths: list[str]) -> None:
        context, asked = self._context, self._context.path
        overrides = await overrides_to_rename(context, self._old, paths)
        for context.path, place, _ in overrides:
            self._uses.setdefault(context.path, set()).add(place)
            await self._ask_everywhere((await context.servers())[0], place)
        context.path = asked

    async def _trace(self, server: Server, path: str) -> None:
        """Asks for the definition of each use that a search passes over.

        Those are all in a file that the server omits or that is not UTF-8, and `super().name`.
        """
        context = self._context
        is_omitted = server.checker.omits(path) or "\N{REPLACEMENT CHARACTER}" in context.text(path)
        uses = [
            (number, column)
            for number, line in enumerate(context.lines(path), 1)
            if is_omitted or "super(" in line
            for column in columns(line, self._old)
        ]
        if not uses:
            return
        planned = context.navigation().plan().edits
        with server.documents.borrowed(path, context.text(path)):
            for use in uses:
                for file, place in await context.definitions(server, path, use):
                    if covers(planned.get(file, ()), place) or place in self._uses.get(file, ()):
                        self._uses.setdefault(path, set()).add(use)

    def _complete(self) -> None:
        """Adds what the servers left out, in the files of the workspace."""
        context, old, new = self._context, self._old, self._new
        planned = context.navigation().plan().edits
        for path in sorted({*planned, *self._uses} & context.session.disk.tree.files.keys()):
            edits, lines = list(planned.get(path, ())), context.lines(path)
            self._require_fit(path, edits, lines)
            for line, character in sorted(self._uses.get(path, ())):
                is_planned = any(e.start <= (line, character) <= e.end for e in edits)
                if not is_planned and name_at(lines, (line, character)) == old:
                    edits.append(Replacement((line, character), (line, character + len(old)), new))
            text = context.text(path)
            missed = refactoring_for(path).also_renamed(text, edited(text, edits), old, new)
            edits += [each for each in replacements(text, missed) if not is_among(each, edits)]
            if edits != planned.get(path, []):
                context.edits[path] = edits

    def _require_fit(self, path: str, edits: list[Replacement], lines: list[str]) -> None:
        """A server that has another text, or counts otherwise, would garble the file."""
        for edit in edits:
            (first, start), (last, end) = edit.start, edit.end
            replaced = "".join(lines[first - 1 : first])[start - 1 : end - 1]
            is_plain = edit.text == self._new and first == last and start < end
            if is_plain and self._old not in replaced:
                place = at(path, edit.start)
                raise Refusal(f"The server expects `{self._old}` at {place}, and it is not there.")


def _new_texts(result: object) -> list[str]:
    """What a reply would write, with the kind of each step that changes no text."""
    steps = [step for edit in read_all(result, WorkspaceEdit) for step in edit.steps]
    return [e.new_text for step in steps for e in step.edits] + [s.kind for s in steps if s.kind]
