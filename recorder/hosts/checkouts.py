"""The workspaces of a session: its project, and any other checkout that its shell has worked in.

The project's tape gets every step and command, wherever the shell is. A nested repository or a
submodule is part of the project. A worktree, or a repository that the project ignores or that lies
outside it, has to be judged against itself, so its own daemon hears of the session too.
"""

import os

from ..client.places import Places, digest, find_workspace, main_checkout
from .notes import SessionNotes

_SHELL_PUNCTUATION = str.maketrans(dict.fromkeys("\"'`;&|<>()=,[]", " "))
_MAX_WORDS = 200


class Checkouts:
    def __init__(self, project: Places, notes: SessionNotes, cwd: str) -> None:
        self._project = project
        self._notes = notes
        self._joined: list[str] = notes["checkouts"].read() or []
        self.here = Places(self._root_of(cwd), project.home)

    def joined(self) -> list[Places]:
        """The project, and those of the others that have heard of the session and still exist."""
        others = (root for root in self._joined if os.path.exists(f"{root}/.git"))
        return [self._project, *(Places(root, self._project.home) for root in others)]

    def holding(self, path: str) -> Places:
        """The innermost checkout that has the file, or else the project or a worktree beside it."""
        known = [*self.joined(), self.here]
        holders = [each for each in known if not os.path.isabs(each.identify(path))]
        return max(holders, key=lambda each: len(each.root), default=self._project.judging(path))

    def join(self, checkout: Places) -> None:
        if checkout.root not in (self._project.root, *self._joined):
            self._joined.append(checkout.root)
            self._notes["checkouts"].write(self._joined)

    def join_named(self, command: str, cwd: str) -> None:
        """Joins each worktree of the project that a command has a path into, as after `cd`."""
        main = main_checkout(self._project.root)
        if not os.path.isdir(f"{main}/.git/worktrees"):
            return
        for word in command.translate(_SHELL_PUNCTUATION).split(None, _MAX_WORDS)[:_MAX_WORDS]:
            path = os.path.join(cwd, os.path.expanduser(word))
            if os.path.exists(path) or "/" in word:
                root = find_workspace(path)
                if main_checkout(root) == main:
                    self.join(Places(root, self._project.home))

    def _root_of(self, folder: str) -> str:
        root = find_workspace(folder)
        while root.startswith(f"{self._project.root}/") and not self._stands_apart(root):
            root = find_workspace(os.path.dirname(root))
        return root if os.path.exists(f"{root}/.git") else self._project.root

    def _stands_apart(self, repository: str) -> bool:
        """Whether a nested repository is a worktree or is ignored. Only the first hook asks git."""
        note, root = self._notes[f"{digest(repository)}.apart"], self._project.root
        if (is_apart := note.read()) is None:
            from ..workspace import git

            name = os.path.relpath(repository, root)
            note.write(is_apart := git.is_worktree(repository) or bool(git.ignored(root, [name])))
        return bool(is_apart)
