"""Whether the hooks in a host's settings can work. Nothing that the settings name is run."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...replay.errors import LsptapeError
from ..client.places import find_workspace
from .init import Installation
from .settings_file import Table, get
from .setups import SETUPS


class Hooks(NamedTuple):
    """A settings file that has lsptape's hooks, or cannot be read."""

    path: Path
    init: str  # The command that writes them anew.
    left_to_do: str
    fault: str = ""
    is_outdated: bool = False


def installed_hooks(host: str, folder: str) -> Iterator[Hooks]:
    """The user's hooks, and the project's for a start in this folder or at the workspace's root."""
    places = (folder, True), (folder, False), (find_workspace(folder), False)
    installations = (Installation(host, *place) for place in places)
    for path, installation in {each.hooks_path: each for each in installations}.items():
        init = f"lsptape init {host}" + " --user" * installation.for_user
        if installation.is_our_command(text := _text(path)):
            advice = installation.advice()[0]
            try:
                yield Hooks(
                    path, init, advice, *_inspect(installation, text, SETUPS[host].hooks_off)
                )
            except (LsptapeError, ValueError) as error:
                yield Hooks(path, init, advice, str(error).removesuffix("; nothing was changed"))


def _inspect(installation: Installation, text: str, hooks_off: str | None) -> tuple[str, bool]:
    """What keeps the hooks from working, if anything, and whether `init` would write others."""
    path = installation.hooks_path
    if path.suffix == ".js":
        wanted = installation.plugin()
        commands = list(map(json.loads, re.findall(r'const COMMAND = (".*");', text)))
        is_outdated = _without_command(text) != _without_command(wanted)
        return _missing_program(commands), is_outdated

    groups: dict[str, tuple[Table, str]] = {}

    def find_ours(settings: Table) -> None:
        for event in installation.events:
            for group in get(settings, ["hooks", event], list):
                for hook in get(group, ["hooks"], list) if isinstance(group, dict) else ():
                    if isinstance(hook, dict) and installation.is_our_command(hook.get("command")):
                        groups[event] = group, str(hook["command"])

    installation.hooks_file().edit(find_ours)
    for file in (path, path.with_suffix(".local.json")):
        if hooks_off and re.search(hooks_off, _text(file)):
            return f"{file} turns all hooks off", False
    if missing := [event for event in installation.events if event not in groups]:
        return f"{path} has no hook for {', '.join(missing)}", False
    return _missing_program([command for _, command in groups.values()]), any(
        group.get("matcher") not in (None, "", "*", installation.group(event).get("matcher"))
        for event, (group, _) in groups.items()
    )


def _missing_program(commands: list[str]) -> str:
    for command in commands:
        with suppress(ValueError):
            words = shlex.split(command)
            program = words[words.index("hook") - 1]
            if not shutil.which(os.path.expanduser(os.path.expandvars(program))):
                return f"the hooks call {program}, which is not there"
    return ""


def _without_command(plugin: str) -> str:
    return re.sub(r"const COMMAND = .*", "", plugin)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="replace")
    return ""
