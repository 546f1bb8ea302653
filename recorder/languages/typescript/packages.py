"""What is installed in a `node_modules`."""

import glob
import os

from ...workspace.disk import Disk
from ...workspace.packages import Packaging
from ...workspace.regions import is_installed
from ...workspace.sources import read_if_possible
from .tsconfig_files import compiler_options, configs_in, names_in, package_of


def versions(folder: str) -> dict[str, object]:
    names = (name for at in ("[!@]*", "@*/*") for name in glob.glob(at, root_dir=folder))
    own = {name: _version(os.path.realpath(f"{folder}/{name}")) for name in names}
    return {
        name: (version, own.get(f"@types/{name.lstrip('@').replace('/', '__')}"))
        for name, version in own.items()
    }


def _version(location: str) -> int:
    """A linked package is followed by its sources, so only where the link leads counts."""
    return hash((location, is_installed(location) and read_if_possible(location, "package.json")))


def ambient(disk: Disk) -> tuple[str, ...]:
    options = (compiler_options(f"{disk.root}/{each}") for each in configs_in(disk.tree.files))
    named = (n for o in options for n in names_in([o.get("types"), o.get("jsxImportSource")], ""))
    return tuple(f"node_modules/{n}/" for n in {"@types", "typescript", *map(package_of, named)})


NODE_MODULES = Packaging(("node_modules",), "node_modules/", versions, ambient)
