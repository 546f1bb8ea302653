"""Which installed packages that a workspace's code uses have been removed or replaced."""

import asyncio
import posixpath
from collections.abc import Mapping

from ..lsp.spec import ServerSpec
from ..servers.config import Config
from ..servers.pool import Pool
from ..workspace.disk import Disk
from ..workspace.packages import Inventory, Packaging


class Installs:
    def __init__(self, disk: Disk, pool: Pool) -> None:
        self._disk = disk
        self._pool = pool
        self._inventory = Inventory(disk.root)
        self._looking = asyncio.Lock()

    async def changes(self, config: Config) -> list[str]:
        """Those since the last call. It needs no running server, and so no watcher."""
        disk, used = self._disk, set[str]()
        languages = {spec.packaging: spec.sources for spec in config.servers if spec.packaging}
        async with self._looking:
            settings = {
                kind: ["", *disk.index.settings(sources)] for kind, sources in languages.items()
            }
            specs = [instance.spec for instance in self._pool]
            changed = await asyncio.to_thread(self._look, settings, specs, config.env)
            await disk.follow_links(self._inventory.take_links())
        for kind, sources in languages.items():
            if packages := list(filter(kind.holds, changed)):
                index = await disk.index.load(sources)
                used.update(each for each in packages if index.direct_importers(each.rstrip("/")))
                used |= kind.ambient_among(disk, packages)
        return sorted(used)

    def _look(
        self, settings: dict[Packaging, list[str]], specs: list[ServerSpec], env: Mapping[str, str]
    ) -> list[str]:
        """Looks beside each file of `settings`, and wherever a server has found its packages."""
        folders = {at: spec.packaging for spec in specs if spec.packaging for at in spec.packages}
        for kind, files in settings.items():
            projects = {posixpath.dirname(f"{self._disk.root}/{each}") for each in files}
            folders |= dict.fromkeys(kind.folders(projects, env), kind)
        return self._inventory.changes(folders)
