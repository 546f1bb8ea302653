"""A workspace's `lsp.json` names programs to run, so it applies only as the user approved it."""

from hashlib import sha256
from pathlib import Path

from ...replay.atomic_write import write_atomically
from ..client.places import Places


def workspace_config(places: Places) -> Path:
    return Path(places.root, ".lsptape", "lsp.json")


def trust(places: Places, content: bytes) -> None:
    Path(places.home).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(_record(places), [_fingerprint(content)])


def revoke(places: Places) -> None:
    _record(places).unlink(missing_ok=True)


def is_trusted(places: Places, content: bytes) -> bool:
    """Whether the user approved these bytes. The file itself could change after a check."""
    try:
        return _record(places).read_bytes() == _fingerprint(content)
    except OSError:
        return False


def _record(places: Places) -> Path:
    return Path(places.home, "trusted", sha256(bytes(Path(places.root))).hexdigest())


def _fingerprint(content: bytes) -> bytes:
    return sha256(content).hexdigest().encode()
