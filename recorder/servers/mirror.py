"""A second run of a server, on a copy of the workspace as it would be without an agent's edits.

It gives the baselines that an open document cannot: most servers look for files and settings on
the disk alone, and cargo reads nothing else.
"""

import asyncio
import os
import posixpath
import re
from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from ...replay.model.events import Json
from ...replay.model.file_names import named_like_a_secret
from ...replay.model.paths import upwards
from ..lsp.client import ServerError
from ..lsp.server import Server
from ..lsp.spec import Launch, Site
from ..store.live_tape import LiveTape
from ..workspace.copying import Copy, TooLarge
from ..workspace.disk import Change, Disk
from ..workspace.sources import read_if_possible
from ..workspace.tree import NEVER_WATCHED
from .instance import Instance


class Mirror:
    """Follows one run of a server, the `original`, with the same program and environment."""

    def __init__(
        self, original: Server, source: Instance, disk: Disk, new_tape: Callable[[str], LiveTape]
    ) -> None:
        self.original, spec, site = original, original.spec, source.site
        self._around = source.around
        self._disk = disk
        self._folders: set[str] = set()
        self._copy = Copy(
            site.workspace, f"{site.scratch}/mirror/files", self._enters, self._copies
        )
        base = self._copy.base
        self._site = site._replace(
            workspace=base + site.workspace,
            project=base + site.project,
            scratch=f"{site.scratch}/mirror",
            base=base,
        )

        def fit(launch: Launch, own: Site) -> Launch:
            return replace(launch, env=original.spec.mirror_env(original, site, own))

        label = f"{original.client.label} (old texts)"
        launch = replace(original.launch, fit=fit, keeps_one_project=True)
        spec = replace(spec, launches=(launch,), env={}, max_restarts=0)
        self.instance = Instance(label, spec, self._site, original.env, disk, new_tape, None)
        self._version: int | None = None
        self._is_outdated = False
        self._copying: asyncio.Task[None] | None = None

    async def ask(
        self, version: int, old_texts: Mapping[str, str | None], path: str, hurried: bool
    ) -> list[Json]:
        """The server's messages on a file, given the `old_texts` that make up a `version`."""
        if version != self._version or not self._copying:
            self._version = version
            self._copying = asyncio.create_task(self._update(old_texts, self._copying))
        try:
            await asyncio.shield(self._copying)
        except (OSError, TooLarge) as error:
            raise ServerError(f"the workspace could not be copied: {error}") from None
        server = await self.instance.started()
        await server.can_be_asked()
        text = read_if_possible(self._site.workspace, path) or ""
        await server.checker.project_of(path, text)
        result = await server.checker.survey(path, text, True, hurried)
        messages = msgspec.json.encode(result.messages)
        return msgspec.json.decode(messages.replace(self._copy.base.encode(), b""), type=list[Json])

    def notice(self, changes: list[Change]) -> None:
        """The copy only links to most ignored files, so it shows no change of theirs."""
        self._is_outdated |= any(c.ignored and self.original.spec.concerns(c.path) for c in changes)

    async def _update(
        self, old_texts: Mapping[str, str | None], earlier: asyncio.Task[None] | None
    ) -> None:
        await asyncio.gather(*filter(None, [earlier]), return_exceptions=True)
        spec = self.original.spec
        holders = {posixpath.dirname(p) for p in self._disk.tree.files if spec.concerns(p)}
        holders |= set(map(posixpath.dirname, old_texts))
        self._folders = {folder for each in holders for folder in upwards(each)}
        written = await asyncio.to_thread(self._copy.update, old_texts)
        if await asyncio.to_thread(self._needs_trust, old_texts):
            await self.instance.stop()
            raise ServerError("the old texts name code that waits for `lsptape trust`")
        is_outdated, self._is_outdated = self._is_outdated, False
        if is_outdated or any(spec.concerns(path) and not spec.covers(path) for path in written):
            await self.instance.stop()  # Not every server takes in new settings while it runs.
        elif self.instance.server:
            root, aliases = self._site.workspace, self._disk.aliases
            changes = [
                Change(path, kind, None, read_if_possible(root, path), aliases(path, kind))
                for path, kind in written.items()
            ]
            self.instance.apply_changes(changes)

    def _needs_trust(self, old_texts: Mapping[str, str | None]) -> bool:
        """Whether the old texts bring back untrusted code, such as a deleted build script."""
        spec = self.original.spec
        if not self._around or not any(map(spec.is_adapted_to, old_texts)):
            return False
        real = self._around()

        def source(path: str) -> str:
            return os.path.realpath(path).removeprefix(self._copy.base)

        copied = real._replace(
            workspace=self._site.workspace,
            files=[*real.files, *old_texts],
            is_untrusted=lambda path: real.is_untrusted(source(path)),
            is_tracked=lambda path: real.is_tracked(source(path)),
        )
        return spec.adapt(spec, copied).launches != spec.launches

    def _enters(self, folder: str) -> bool:
        """A build may write beside the sources, and must not do so through a link."""
        spec = self.original.spec
        if not spec.runs_builds:
            return folder in self._folders or bool(re.fullmatch(spec.linking_folders, folder))
        is_cache = os.path.exists(f"{self._disk.root}/{folder}/CACHEDIR.TAG")
        return not is_cache and posixpath.basename(folder) not in NEVER_WATCHED

    def _copies(self, path: str) -> bool:
        spec = self.original.spec
        return (spec.runs_builds or spec.concerns(path)) and not named_like_a_secret(path)
