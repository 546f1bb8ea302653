"""Where a workspace's things are. All follow from the lsptape home and the workspace alone."""

import os
import zlib


def real_path(path: str) -> str:
    """The path with its links resolved, and with the case and accents that it has on disk."""
    real = "/"
    for name in os.path.realpath(path).split("/"):
        if not name.isascii() or (name and os.path.lexists(os.path.join(real, name.swapcase()))):
            name = _as_listed(real, name)
        real = os.path.join(real, name)
    return real


def _as_listed(folder: str, name: str) -> str:
    try:
        if name in (names := os.listdir(folder)):
            return name
        wanted = os.lstat(os.path.join(folder, name))
        same = (each for each in names if os.path.samestat(os.lstat(f"{folder}/{each}"), wanted))
        return min(same, key=lambda each: each.lower() != name.lower(), default=name)
    except OSError:
        return name


def find_workspace(start: str) -> str:
    """The nearest folder with `.git`, from `start` upwards, or else `start` itself."""
    start = folder = real_path(start)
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
    """Removes a file, unless another hook has done so already."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.unlink(path)
    except FileNotFoundError:
        pass


def main_checkout(folder: str) -> str:
    """The checkout that a linked worktree was made from. Any other folder is its own."""
    return os.path.dirname(shared_git_folder(folder))


def shared_git_folder(folder: str) -> str:
    """The `.git` of the repository that made a worktree. For any other folder, its own `.git`.

    The repository must name the worktree in turn, since anyone can point at a repository.
    """
    pointer = f"{folder}/.git"
    try:
        own = _pointed_at(pointer)
        if os.path.samefile(_pointed_at(f"{own}/gitdir"), pointer):
            return os.path.dirname(os.path.dirname(own))
    except (OSError, ValueError):
        pass
    return pointer


def _pointed_at(pointer: str) -> str:
    with open(pointer, "rb") as file:
        target = os.fsdecode(file.read()).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))


class Places:
    """The paths of one workspace's log, locks and socket."""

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
        """Makes the socket's folder, or refuses one in which another could pose as the daemon."""
        os.makedirs(self.runtime, 0o700, exist_ok=True)
        status = os.lstat(self.runtime)
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{self.runtime} is not private to you; remove it")

    def judging(self, path: str | None) -> "Places":
        """The workspace that judges a file: this, or the worktree beside it that has the file."""
        if path and os.path.isabs(outside := self.identify(path)):
            other = find_workspace(outside)
            if main_checkout(other) == main_checkout(self.root):
                return Places(other, self.home)
        return self

    def identify(self, path: str) -> str:
        """One name for a file however it is reached: relative when inside the workspace."""
        return real_path(path).removeprefix(self.root.rstrip("/") + "/")

    def identify_entry(self, path: str) -> str:
        """Like `identify`, but a link stands for itself, and not for what it leads to."""
        if not os.path.islink(path := os.path.join(self.root, path).rstrip("/")):
            return self.identify(path)
        folder, name = os.path.split(path)
        return os.path.join(real_path(folder), name).removeprefix(self.root.rstrip("/") + "/")
