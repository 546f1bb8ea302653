"""Which installed packages that a workspace's code uses have been removed or replaced."""

import asyncio
import posixpath

from ..servers.config import Config
from ..servers.pool import Pool
from ..workspace.disk import Disk
from ..workspace.packages import Inventory


class Installs:
    def __init__(self, disk: Disk, pool: Pool) -> None:
        self._disk = disk
        self._pool = pool
        self._inventory = Inventory(disk.root)
        self._looking = asyncio.Lock()

    async def changes(self, config: Config) -> list[str]:
        """Those since the last call. It needs no running server, and so no watcher."""
        disk = self._disk
        specs = [(spec, spec.packaging) for spec in config.servers if spec.packaging]
        projects = {
            packaging: {
                posixpath.dirname(f"{disk.root}/{p}") for p in ("", *disk.settings(spec.sources))
            }
            for spec, packaging in specs
        }
        in_use = {
            at: kind for e in self._pool if (kind := e.spec.packaging) for at in e.spec.packages
        }

        def look() -> list[str]:
            usual = {
                at: kind for kind in projects for at in kind.folders(projects[kind], config.env)
            }
            return self._inventory.changes(usual | in_use)

        async with self._looking:
            changed = await asyncio.to_thread(look)
            await disk.follow_links(self._inventory.take_links())
        return [
            package
            for spec, packaging in specs
            for package in filter(packaging.holds, changed)
            if (await disk.load(spec.sources)).direct_importers(package.rstrip("/"))
            or packaging.is_ambient(disk, package)
        ]
