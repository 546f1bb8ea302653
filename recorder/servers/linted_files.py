"""The files that a linter's command line checks, where its server would lint others too."""

import glob
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..lsp.spec import Launch, ServerSpec
from ..workspace.fingerprints import fingerprints

LIST_SECONDS = 5
# To pass over a file is to call it clean, so an older listing is trusted only for what it has.
FRESH_SECONDS = 2


class _Listing(NamedTuple):
    """`files` is None if the linter gave none: its server then says why."""

    files: set[str] | None
    began: float
    outer_rules: list[int]


class LintedFiles:
    """The linter lists them itself. An edit to a file that it has listed does not ask again."""

    def __init__(
        self, workspace: str, env: Mapping[str, str], fit: Callable[[ServerSpec, str], ServerSpec]
    ) -> None:
        self._workspace = workspace
        self._env = env
        self._fit = fit
        self._listings: dict[tuple[str, str], _Listing] = {}
        home = env.get("HOME", "")
        users = env.get("XDG_CONFIG_HOME") or f"{home}/.config"
        # The ignore rules that are not watched.
        self._outer_rules = [
            f"{glob.escape(workspace)}/.git/info/exclude",
            f"{glob.escape(users)}/git/*",
            f"{glob.escape(home)}/.gitconfig",
            f"{glob.escape(home)}/.gitignore*",
        ]

    def forget(self) -> None:
        self._listings = {}

    def skips(self, spec: ServerSpec, folder: str, path: str) -> bool:
        """Whether the linter, run in a folder, passes over a file."""
        file = f"{self._workspace}/{path}"
        if not (spec.linter and spec.linter.listing):
            return False
        try:
            changed_at = os.stat(file).st_ctime
        except OSError:
            return False
        rules, now = fingerprints(self._outer_rules), time.time()
        known = self._listings.get((spec.name, folder))
        if not (known and known.outer_rules == rules) or (
            file not in (known.files or ()) and known.began < max(changed_at, now - FRESH_SECONDS)
        ):
            files = self._list(self._fit(spec, folder).launches[0], spec, folder)
            known = self._listings[spec.name, folder] = _Listing(files, now, rules)
        return known.files is not None and file not in known.files

    def _list(self, launch: Launch, spec: ServerSpec, folder: str) -> set[str] | None:
        assert spec.linter and spec.linter.listing
        word, arguments = spec.linter.listing
        if launch.refusal or word not in launch.command:
            return None
        try:
            printed = subprocess.run(
                (*launch.command[: launch.command.index(word)], *arguments),
                cwd=os.path.join(self._workspace, folder),
                env=self._env,
                input=b"",
                capture_output=True,
                timeout=LIST_SECONDS,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            return None
        return set(os.fsdecode(printed).split("\n"))
