"""Where a workspace's things are. All follow from the lsptape home and the workspace alone."""

import os
import zlib


def find_workspace(start: str) -> str:
    start = folder = os.path.realpath(start)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == "/":
            return start
        folder = os.path.dirname(folder)
    return folder


def lsptape_home() -> str:
    return os.path.realpath(os.path.expanduser(os.environ.get("LSPTAPE_HOME") or "~/.lsptape"))


def digest(text: str) -> str:
    data = os.fsencode(text)
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def remove(path: str) -> None:
    """Hooks run side by side, so another may have done it."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.unlink(path)
    except FileNotFoundError:
        pass


class Places:
    def __init__(self, root: str, home: str) -> None:
        self.root = root
        self.home = home
        self.folder = f"{home}/workspaces/{os.path.basename(root)[:40]}-{digest(root)}"
        self.log = f"{self.folder}/log.sqlite"
        self.backlog = f"{self.folder}/backlog"
        self.log_lock = f"{self.folder}/daemon.lock"
        # Not under the home, whose path may be too long for a socket, nor $TMPDIR, which varies.
        self.runtime = f"/tmp/lsptape-{os.getuid()}"
        self.stem = stem = f"{self.runtime}/{digest(self.folder)}"
        self.socket = f"{stem}.sock"
        self.lock = f"{stem}.lock"
        self.daemon_output = f"{stem}.out"
        self.hanging = f"{stem}.hanging"

    @classmethod
    def of(cls, folder: str = ".") -> "Places":
        return cls(find_workspace(folder), lsptape_home())

    def secure_runtime(self) -> None:
        """Whoever could write there could pose as the daemon."""
        os.makedirs(self.runtime, 0o700, exist_ok=True)
        status = os.lstat(self.runtime)
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{self.runtime} is not private to you; remove it")

    def identify(self, path: str) -> str:
        """One name for a file however it is reached: relative when inside the workspace."""
        return os.path.realpath(path).removeprefix(self.root.rstrip("/") + "/")
