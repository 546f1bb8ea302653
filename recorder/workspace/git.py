"""The few questions put to git, each to the repository that holds the file.

Where git is missing or fails, the answer is empty. Each blocks: the daemon asks in a thread.
"""

import io
import os
import posixpath
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from .sources import read_if_possible

TIMEOUT_SECONDS = 60
# More paths than this may not fit on a command line.
MAX_ARGUMENTS = 100


def ask(
    root: str, *arguments: str, given: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes | None:
    # A repository's own config could name a program as its fsmonitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", root, *arguments]
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, timeout=TIMEOUT_SECONDS, env=env
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def items(
    root: str,
    command: str,
    *arguments: str,
    given: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
) -> list[str]:
    """The output of a command that takes `-z`, with which a path may hold any character."""
    data = os.fsencode("".join(f"{each}\0" for each in given))
    output = ask(root, command, "-z", *arguments, given=data, env=env)
    return os.fsdecode(output or b"").split("\0")[:-1]


def by_repository(root: str, paths: Iterable[str]) -> dict[str, dict[str, str]]:
    """For the folder of each repository, its own names for those of the paths that it holds."""

    @cache
    def repository(folder: str) -> str | None:
        if os.path.exists(os.path.join(root, folder, ".git")):
            return folder
        return None if folder in ("", "/") else repository(posixpath.dirname(folder))

    found: dict[str, dict[str, str]] = {}
    for path in paths:
        if (top := repository(posixpath.dirname(path))) is not None:
            found.setdefault(top, {})[path.removeprefix(top).lstrip("/")] = path
    return {os.path.join(root, top).rstrip("/"): names for top, names in found.items()}


def matching_ignore_rules(
    repository: str, names: Iterable[str], env: Mapping[str, str] | None = None
) -> list[str]:
    """The names that an ignore rule matches, tracked or not.

    With its index, `check-ignore` is slow and refuses a submodule, so that is read apart.
    """

    @cache
    def first_link(folder: str) -> str:
        """One path beyond a link would make git refuse them all, so the link stands for it."""
        above = folder and first_link(posixpath.dirname(folder))
        return above or (folder if os.path.islink(f"{repository}/{folder}") else "")

    # Without `./`, a leading colon would be read as magic.
    asked = {name: f"./{first_link(posixpath.dirname(name)) or name}" for name in names}
    command = "check-ignore", "--stdin", "--no-index"
    found = set(items(repository, *command, given=asked.values(), env=env))
    return [name for name, given in asked.items() if given in found]


def tracked_anyway(repository: str) -> set[str]:
    """The tracked files that match an ignore rule, and their folders."""
    files = items(repository, "ls-files", "--cached", "--ignored", "--exclude-standard")
    return {*files, *(str(folder) for name in files for folder in Path(name).parents)}


def ignored(root: str, paths: Iterable[str], env: Mapping[str, str] | None = None) -> list[str]:
    found = []
    for repository, own in by_repository(root, paths).items():
        if matching := set(matching_ignore_rules(repository, own, env)):
            found += [own[name] for name in sorted(matching - tracked_anyway(repository))]
    return found


def head(root: str) -> bytes | None:
    return ask(root, "rev-parse", "HEAD")


def blobs(
    repository: str, names: Collection[str], commit: str | None = None
) -> dict[str, list[str]]:
    """The id of each file's content in a commit, or else in the index: several if in conflict."""
    only = [f":(literal){name}" for name in names] if len(names) <= MAX_ARGUMENTS else []
    listing = ("ls-tree", "-r", commit) if commit else ("ls-files", "--stage")
    rows = (row.partition("\t") for row in items(repository, *listing, "--", *only))
    found: dict[str, list[str]] = {}
    for entry, _, name in rows:
        if name in names:
            found.setdefault(name, []).append(entry.split()[2 if commit else 1])
    return found


def blobs_on_disk(repository: str, names: Iterable[str]) -> dict[str, str]:
    """The id that each existing file's content would have."""
    present = [name for name in names if os.path.isfile(f"{repository}/{name}")]
    escaped = (re.sub(r'["\\\n]', lambda found: f"\\{ord(found[0]):03o}", n) for n in present)
    given = os.fsencode("".join(f'"{name}"\n' for name in escaped))
    output = ask(repository, "hash-object", "--stdin-paths", given=given) or b""
    return dict(zip(present, output.decode().split(), strict=False))


def staged(root: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The content of those of the files that git's index has or, as after `git mv`, its HEAD."""
    contents = {}
    for repository, own in by_repository(root, paths).items():
        listed = blobs(repository, own)
        if unlisted := own.keys() - listed:
            listed |= blobs(repository, unlisted, "HEAD")
        ids = {name: each[0] for name, each in listed.items() if len(each) == 1}
        given = "".join(f"{blob}\n" for blob in ids.values()).encode()
        output = io.BytesIO((given and ask(repository, "cat-file", "--batch", given=given)) or b"")
        for name in ids:
            if not (header := output.readline()).endswith(b"missing\n") and header:
                contents[own[name]] = output.read(int(header.split()[-1]) + 1)[:-1]
    return contents


def deleted(root: str, beside: Iterable[str]) -> list[str]:
    """The tracked files that are gone, in the repositories of these paths."""
    return [
        f"{repository}/{name}".removeprefix(f"{root}/")
        for repository in by_repository(root, beside)
        for name in items(repository, "ls-files", "--deleted")
    ]


def own_folder(repository: str) -> Path:
    """Where git keeps a checkout's HEAD and index. A worktree or submodule only points there."""
    pointer = Path(repository, ".git")
    with suppress(OSError):
        return pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
    return pointer


def exclude_file(repository: str) -> Path:
    """A repository's own file of ignore rules, which its worktrees share."""
    return own_folder(repository) / ("../.." if is_worktree(repository) else "") / "info/exclude"


def excludes(repository: str, env: Mapping[str, str] = os.environ) -> str:
    """The ignore rules outside `.gitignore` files: the user's own, then the repository's."""
    named = items(repository, "config", "--path", "--get", "core.excludesFile", env=env)
    settings = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config"
    files = named[0] if named else f"{settings}/git/ignore", str(exclude_file(repository))
    return "\n".join(read_if_possible(repository, file) or "" for file in files)


def is_worktree(folder: str) -> bool:
    """Whether it is a further checkout of some repository, made by `git worktree add`."""
    return os.path.isfile(f"{folder}/.git") and os.path.exists(own_folder(folder) / "commondir")
