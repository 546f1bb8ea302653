"""The user's approvals: of a workspace's own code, and of the programs in its `lsp.json`."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ...replay.atomic_write import write_atomically
from ..client.places import Places
from ..workspace.clone import repository_of


def workspace_config(places: Places) -> Path:
    return Path(places.root, ".lsptape", "lsp.json")


def trust_config(places: Places, content: bytes) -> None:
    _approve(places, _record(places.home, places.root), _fingerprint(content))


def trust_code(places: Places) -> None:
    _approve(places, _record(places.home, places.root, ".code"), b"")


def revoke(places: Places) -> None:
    for suffix in ("", ".code"):
        _record(places.home, places.root, suffix).unlink(missing_ok=True)


def is_trusted_config(places: Places, content: bytes) -> bool:
    """Whether the user approved these bytes. The file itself could change after a check."""
    try:
        return _record(places.home, places.root).read_bytes() == _fingerprint(content)
    except OSError:
        return False


def is_untrusted_code(places: Places, path: str) -> bool:
    """Whether a path leads into the workspace, to a part that no approval covers.

    An approval covers a checkout's worktrees, but no repository that was cloned into it later.
    """
    if not Path(os.path.realpath(path)).is_relative_to(places.root):
        return False
    cloned_at = 0
    if repository := repository_of(path):
        with suppress(OSError):  # Git writes this file once, as it makes the repository.
            cloned_at = (repository / ".git/description").stat().st_mtime_ns
    for root in (places.root, _main_checkout(places.root)):
        with suppress(OSError):
            if _record(places.home, root, ".code").stat().st_mtime_ns >= cloned_at:
                return False
    return True


def _main_checkout(root: str) -> str:
    """The checkout that made this worktree, if it names the worktree in turn."""
    pointer = Path(root, ".git")
    with suppress(OSError, ValueError, IndexError):
        own = Path(root, pointer.read_text().removeprefix("gitdir:").strip()).resolve()
        if (own / (own / "gitdir").read_text().strip()).samefile(pointer):
            return str(own.parents[2]) if own.parents[1].name == ".git" else root
    return root


def _approve(places: Places, record: Path, content: bytes) -> None:
    Path(places.home).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(record, [content])


def _record(home: str, root: str, suffix: str = "") -> Path:
    return Path(home, "trusted", sha256(os.fsencode(root)).hexdigest() + suffix)


def _fingerprint(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
