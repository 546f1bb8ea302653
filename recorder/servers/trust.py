"""A workspace's `lsp.json` names programs to run, so it applies only as the user approved it."""

from hashlib import sha256
from pathlib import Path

from recorder.client.places import Places
from replay.tape.files import write_atomically


def workspace_config(places: Places) -> Path:
    return Path(places.root, ".lsptape", "lsp.json")


def trust(places: Places) -> None:
    Path(places.home).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(_record(places), [_fingerprint(places)])


def is_trusted(places: Places) -> bool:
    try:
        return _record(places).read_bytes() == _fingerprint(places)
    except OSError:
        return False


def _record(places: Places) -> Path:
    return Path(places.home, "trusted", sha256(places.root.encode()).hexdigest())


def _fingerprint(places: Places) -> bytes:
    return sha256(workspace_config(places).read_bytes()).hexdigest().encode()
