"""Whether a folder's code is for Deno or for Node: each one's checker misjudges the other's."""

import os
import posixpath
from fnmatch import fnmatchcase

from ....replay.model.paths import upwards
from ....replay.protocol.uris import is_inside
from ...workspace.manifests import read_jsonc
from .tsconfig_files import DEFAULT_NAMES, names_in

DENO_CONFIGS = ("deno.json", "deno.jsonc")
_NODE_LOCKS = ("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")


def is_for_deno(workspace: str, folder: str) -> bool:
    """The nearest folder with a manifest decides, unless the editor's settings name it for Deno."""
    for each in upwards(folder) if is_inside(folder) else ():

        def has(*names: str, place: str = f"{workspace}/{each}") -> bool:
            return any(os.access(f"{place}/{name}", os.F_OK) for name in names)

        if f"/{each}".endswith("/supabase/functions") or _is_enabled(workspace, each, folder):
            return True
        if has(*DENO_CONFIGS, "deno.lock"):
            # A Node package may have a `deno.json` only to be published or tested, and Netlify
            # leaves a `deno.lock` in one.
            is_node = has(*_NODE_LOCKS) or (has(*DEFAULT_NAMES) and not has("deno.lock"))
            if not (has(*DENO_CONFIGS) and has("deno.lock")):
                is_node = is_node or _is_in_node_monorepo(workspace, each)
            return not (has("package.json") and is_node)
        if has("package.json", *DEFAULT_NAMES):
            return not has(*_NODE_LOCKS) and _is_member(workspace, each)
    return False


def is_for_node(workspace: str, folder: str) -> bool:
    return not is_for_deno(workspace, folder)


def members_of(workspace: str, folder: str) -> list[str]:
    """The patterns for the members of the Deno workspace that begins in a folder."""
    files = (f"{workspace}/{folder}/{name}" for name in DENO_CONFIGS)
    configs = (read_jsonc(each) for each in files if os.access(each, os.F_OK))
    names = names_in([each.get("workspace") for each in configs], "members")
    return [posixpath.normpath(posixpath.join(folder, name)) for name in names]


def _is_member(workspace: str, project: str) -> bool:
    return any(
        fnmatchcase(project, pattern) and is_for_deno(workspace, above)
        for above in list(upwards(project))[1:]
        for pattern in members_of(workspace, above)
    )


def _is_in_node_monorepo(workspace: str, project: str) -> bool:
    locks = (f"{workspace}/{above}/{name}" for above in upwards(project) for name in _NODE_LOCKS)
    return any(os.access(each, os.F_OK) for each in locks) and not _is_member(workspace, project)


def _is_enabled(workspace: str, holder: str, folder: str) -> bool:
    if not os.access(settings := f"{workspace}/{holder}/.vscode/settings.json", os.F_OK):
        return False
    names = names_in(read_jsonc(settings).get("deno.enablePaths"), "")
    return any(
        posixpath.normpath(posixpath.join(holder, name)) in upwards(folder) for name in names
    )
