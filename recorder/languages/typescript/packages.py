"""What is installed in a `node_modules`."""

import glob
import os

from ...workspace.disk import Disk
from ...workspace.packages import Packaging
from ...workspace.sources import read_if_possible
from .tsconfig_files import compiler_options, configs_in, names_in


def versions(folder: str) -> dict[str, object]:
    found = (each for at in ("[!@]*", "@*/*") for each in glob.glob(at, root_dir=folder))
    own = {
        name: hash((os.path.realpath(at), read_if_possible(at, "package.json")))
        for name in found
        if (at := f"{folder}/{name}")
    }
    return {
        name: (version, own.get(f"@types/{name.lstrip('@').replace('/', '__')}"))
        for name, version in own.items()
    }


def is_ambient(disk: Disk, package: str) -> bool:
    name = package.rpartition("node_modules/")[2]
    options = (compiler_options(f"{disk.root}/{each}") for each in configs_in(disk.tree.files))
    named = (n for o in options for n in names_in([o.get("types"), o.get("jsxImportSource")], ""))
    return name.startswith(("@types/", "typescript/")) or any(
        f"{each}/".startswith(name) for each in named
    )


NODE_MODULES = Packaging(("node_modules",), "node_modules/", versions, is_ambient)
