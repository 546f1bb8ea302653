"""The user's approvals: of a workspace's own code, and of the programs in its `lsp.json`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from ...replay.atomic_write import write_atomically
from ...replay.errors import LsptapeError
from ..client.places import Places, shared_git_folder
from ..workspace.clone import nearest_repository


def workspace_config(places: Places) -> Path:
    return Path(places.root, ".lsptape", "lsp.json")


def trust_config(places: Places, content: bytes) -> None:
    _approve(places, _record(places.home, places.root), _fingerprint(content))


def trust_code(places: Places, command: str = "trust") -> None:
    """Each `command` that approves keeps a record of its own, so that it can be undone alone."""
    _approve(places, _record(places.home, places.root, f".{command}"), b"")


def revoke(places: Places, command: str | None = None) -> None:
    """Withdraws one command's approval, or all of them."""
    pattern = _record(places.home, places.root, f".{command}" if command else "*")
    with _naming_the_cause(places):
        for record in pattern.parent.glob(pattern.name):
            record.unlink()
    with suppress(OSError):
        pattern.parent.rmdir()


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
    if repository := nearest_repository(path):
        with suppress(OSError):  # Git writes this file once, as it makes the repository.
            cloned_at = (repository / ".git/description").stat().st_mtime_ns
    for root in (places.root, shared_git_folder(places.root).removesuffix("/.git")):
        pattern = _record(places.home, root, ".*")
        with suppress(OSError):
            if any(r.stat().st_mtime_ns >= cloned_at for r in pattern.parent.glob(pattern.name)):
                return False
    return True


def _approve(places: Places, record: Path, content: bytes) -> None:
    with _naming_the_cause(places):
        Path(places.home).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(record, [content])


@contextmanager
def _naming_the_cause(places: Places) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LsptapeError(f"cannot write in {places.home}: {error.strerror}") from None


def _record(home: str, root: str, suffix: str = "") -> Path:
    return Path(home, "trusted", sha256(os.fsencode(root)).hexdigest() + suffix)


def _fingerprint(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
