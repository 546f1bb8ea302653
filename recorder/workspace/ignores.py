"""What git ignores, by the rules of each repository in the workspace."""

from collections.abc import Iterable
from typing import NamedTuple

from . import git
from .sources import signature_of


class _Repository(NamedTuple):
    """The files that no watcher sees, with their signatures, and what the index held."""

    index_file: str
    exclude_file: str
    signatures: tuple[int | None, int | None]
    tracked_anyway: set[str]


class Ignores:
    def __init__(self, root: str) -> None:
        self._root = root
        self._repositories: dict[str, _Repository] = {}

    @property
    def repositories(self) -> list[str]:
        """The folders of those that it has been asked about. Any thread may ask."""
        return list(self._repositories)

    def among(self, paths: Iterable[str]) -> set[str]:
        found = set[str]()
        for folder, own in git.by_repository(self._root, paths).items():
            if folder not in self._repositories:
                self._repositories[folder] = _read(folder)
            matching = set(git.matching_ignore_rules(folder, own))
            found.update(map(own.__getitem__, matching - self._repositories[folder].tracked_anyway))
        return found

    def is_tracked_anyway(self, path: str) -> bool:
        return any(
            f"{self._root}/{path}".removeprefix(f"{folder}/") in known.tracked_anyway
            for folder, known in list(self._repositories.items())
        )

    def have_changed(self) -> bool:
        """Whether a repository has other excludes, or tracks other files against its rules."""
        changed = False
        for folder, known in self._repositories.items():
            index, exclude = signature_of(known.index_file), signature_of(known.exclude_file)
            if (index, exclude) != known.signatures:
                self._repositories[folder] = now = _read(folder)
                changed |= exclude != known.signatures[1]
                changed |= now.tracked_anyway != known.tracked_anyway
        return changed

    def forget(self) -> None:
        self._repositories = {}


def _read(repository: str) -> _Repository:
    index, exclude = f"{git.own_folder(repository)}/index", str(git.exclude_file(repository))
    signatures = signature_of(index), signature_of(exclude)
    return _Repository(index, exclude, signatures, git.tracked_anyway(repository))
