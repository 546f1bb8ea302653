"""A copy of a workspace. A cassette can write nowhere else."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from ...replay.atomic_write import write_atomically
from ...replay.errors import LsptapeError, UsageError
from ...replay.model.settings import RuleSettings
from ...replay.render.text import one_line
from ..client.places import Places
from ..servers import trust
from ..servers.config import Config
from ..workspace import git
from ..workspace.guarded import is_writable_in
from ..workspace.sources import decode, read_if_possible


class WorkspaceCopy:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder.resolve()
        self.root = self._folder / "copy" / (name or "workspace")

    def locate(self, path: str) -> str:
        """Where a file of the cassette is in the copy, or beside it if it was outside."""
        base = self._folder / "outside" if path.startswith("/") else self.root
        target = Path(os.path.realpath(f"{base}/{path}".replace("\0", "")))
        if not is_writable_in(base, target):
            raise LsptapeError(f"the cassette names {one_line(path)}, which verify may not touch")
        return str(target)

    def has(self, path: str) -> bool:
        return os.path.isfile(f"{self.root}/{path}")

    def holds(self, path: str, text: str | None) -> bool:
        """Whether the file has this text. None: it is not there."""
        return read_if_possible("/", self.locate(path)) == text

    def write(self, path: str, text: str | None) -> None:
        target = Path(self.locate(path))
        try:
            if text is None:
                target.unlink(missing_ok=True)
            elif not target.exists() or decode(target.read_bytes(), path) != text:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(text.encode())
        except OSError as error:
            raise LsptapeError(
                f"cannot write {one_line(path)} in the copy: {error.strerror}"
            ) from None

    def copy(self, source: str, env: Mapping[str, str]) -> None:
        if source in ("/", os.path.realpath(Path.home())):
            raise UsageError(f"{source} is too much to copy; name the project's own folder")

        def left_out(folder: str, names: list[str]) -> list[str]:
            places = {name: Path(folder, name) for name in names}
            return [
                name
                for name, place in places.items()
                if name == ".lsptape"
                or place == self._folder
                or not (place.is_symlink() or place.is_dir() or place.is_file())
            ]

        try:
            shutil.copytree(source, self.root, symlinks=True, ignore=left_out)
        except OSError as error:
            raise LsptapeError(f"cannot copy {source}: {one_line(str(error), 300)}") from None
        if not (self.root / ".git").exists():
            git.ask(str(self.root), "init", env=env)  # Without git, nothing is ignored.


class Scratch(WorkspaceCopy):
    """A copy with a home of its own, for an engine to run in."""

    def __init__(self, folder: Path, original: Places, env: Mapping[str, str]) -> None:
        super().__init__(folder, Path(original.root).name)
        self._original = original
        self._env = env
        self.places = Places(str(self.root), str(self._folder / "home"))

    def fill(self, recorded: RuleSettings) -> None:
        """The servers are those configured for the original; so are any rules that it sets."""
        self.copy(self._original.root, self._env)
        original, home = self._original, Path(self.places.home)
        home.mkdir()
        with suppress(OSError):  # `lsptape status` reports a config that cannot be read.
            shutil.copyfile(Path(original.home, "lsp.json"), home / "lsp.json")
        with suppress(OSError):
            content = trust.workspace_config(original).read_bytes()
            if trust.is_trusted_config(original, content):
                write_atomically(trust.workspace_config(self.places), [content])
                trust.trust_config(self.places, content)
        if not trust.is_untrusted_code(original, original.root):
            trust.trust_code(self.places)
        own = asdict(Config(original, self._env).rules).items() - asdict(RuleSettings()).items()
        (home / "rules.json").write_bytes(msgspec.json.encode(recorded.changed(dict(own))))
