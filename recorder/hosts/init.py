"""`lsptape init`: the changes to a host's settings that add lsptape, or take it out."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from ...replay.atomic_write import write_atomically
from ...replay.errors import LsptapeError
from ..client import python_path
from ..client.connection import SWITCHES
from ..client.places import Places, main_checkout
from ..languages import BUILT_IN
from ..languages.linters import LINTERS
from ..servers.config import command_variable
from . import vocabulary as names
from .hook import DEADLINE_SECONDS
from .settings_file import SettingsFile, Table, get, put, put_default
from .setups import SETUPS, File

TIMEOUT_SECONDS = DEADLINE_SECONDS + 3
# The kinds of tool that the hook has something to do for.
_MATCHED = {
    names.BEFORE_TOOL: {names.EDIT, names.PATCH, names.SHELL, names.MCP, names.LSP, names.LSP_EDIT},
    names.AFTER_TOOL: {names.READ, names.EDIT, names.PATCH, names.SHELL, names.MCP},
    names.TOOL_FAILED: {names.SHELL, names.MCP},
}
# What tells the language servers where a project's packages and tools are.
_TOOLCHAIN_VARIABLES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV", "UV_PROJECT_ENVIRONMENT"),
    *("PYENV_VERSION", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE"),
    *("TY_CONFIG_FILE", "NODE_PATH"),
    *("GOPATH", "GOROOT", "GOFLAGS", "GOWORK", "GOMODCACHE", "GOOS", "GOARCH", "CGO_ENABLED"),
    *("CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUSTFLAGS"),
    *("JAVA_HOME", "MAVEN_OPTS", "MAVEN_ARGS", "GRADLE_OPTS", "GRADLE_USER_HOME", "DOTNET_ROOT"),
    *("DENO_DIR", "JSR_URL", "NPM_CONFIG_REGISTRY", "BUF_CACHE_DIR", "XDG_CACHE_HOME"),
)


class Installation:
    """lsptape in the settings that a host reads when it is started in `folder`."""

    def __init__(self, host: str, folder: str, for_user: bool) -> None:
        self._host = names.HOSTS[host]
        self._setup = SETUPS[host]
        self._folder = os.path.realpath(folder)
        self._places = places = Places.of(folder)
        self.for_user = for_user
        self._command = _command(for_user)
        # Some hosts strip the environment.
        self._env = {"LSPTAPE_HOME": places.home} if os.environ.get("LSPTAPE_HOME") else {}
        self.events = list(self._host.moments)
        self.hooks_path = self._path(self._setup.hooks)

    def changes(self, remove: bool) -> list[SettingsFile]:
        """The files that must change, each with its new text. Nothing is written yet."""
        hooks = self.hooks_file()
        if hooks.path.suffix == ".js":
            self._put_plugin(hooks, remove)
        else:
            hooks.edit(lambda settings: self._put_hooks(settings, remove))
        path = self._path(self._setup.servers)
        servers = hooks if path == hooks.path else SettingsFile(path, self._setup.servers.dialect)
        servers.edit(lambda settings: self._put_server(settings, remove))
        return [each for each in dict.fromkeys((hooks, servers)) if each.after != each.before]

    def hooks_file(self) -> SettingsFile:
        return SettingsFile(self.hooks_path, self._setup.hooks.dialect)

    def apply(self, change: SettingsFile) -> None:
        """Writes or removes one of the files that `changes` gave."""
        path = change.path
        try:
            if change.after is None:
                path.unlink()
                _remove_empty_folders(path)
                return
            if self.for_user and change.before is None:  # A host may add its account to it.
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
        except OSError as error:
            raise LsptapeError(f"cannot change {path}: {error.strerror}") from None
        write_atomically(path, [change.after.encode(errors="backslashreplace")])

    def advice(self) -> list[str]:
        """The steps that are left for the user, and then any warnings."""
        setup = self._setup
        approval = setup.user_approval if self.for_user else setup.project_approval
        lines = [
            f"Left for you: restart {setup.title}, {approval}."
            if approval
            else f"Left for you: restart {setup.title}. There is nothing to approve."
        ]
        if not self.for_user and setup.hooks.read_in == "start":
            lines.append(f"{setup.title} reads these settings only if started in {self._folder}.")
        texts = {
            path: path.read_text(errors="replace")
            for path in (self.hooks_path, self._path(setup.hooks, other_scope=True))
            if os.access(path, os.R_OK)
        }
        ours = [path for path, text in texts.items() if self.is_our_command(text)]
        if len(ours) > 1:
            lines.append(f"lsptape is in {ours[1]} too. Remove one, or hooks may run twice.")
        for plugin in re.findall(r'"([\w-]+-lsp@[\w-]+)"\s*:\s*true', "".join(texts.values())):
            lines.append(f"The plugin {plugin} reports diagnostics too. Disable it to hear once.")
        return lines

    def _path(self, file: File, other_scope: bool = False) -> Path:
        if self.for_user != other_scope:
            variable, folder, path = file.user
            return Path(os.environ.get(variable) or folder, path).expanduser()
        root = self._places.root
        if file.read_in == "main":
            root = main_checkout(root)
        return Path(self._folder if file.read_in == "start" else root, file.project)

    def _hook_command(self) -> str:
        """The hook's command, harmless once lsptape is gone: hosts may show a failure."""
        variables = [f"{name}={shlex.quote(value)}" for name, value in self._env.items()]
        command = shlex.join([*self._command, "hook", self._host.name])
        return " ".join([*variables, command, "2>/dev/null || true"])

    def is_our_command(self, command: object) -> bool:
        return bool(re.search(rf"\blsptape['\"]? hook {self._host.name}\b", str(command)))

    def _put_hooks(self, settings: Table, remove: bool) -> None:
        for event in dict.fromkeys([*get(settings, ["hooks"], dict), *self._host.moments]):
            wanted = None if remove or event not in self._host.moments else self.group(event)
            if not wanted and not self.is_our_command(get(settings, ["hooks"], dict).get(event)):
                continue
            groups = get(settings, ["hooks", event], list)
            # Ours keeps its place: Codex files its approvals by position.
            kept = [group if group == wanted else self._without_ours(group) for group in groups]
            if wanted and wanted not in groups:
                kept.append(wanted)
            put(settings, ["hooks", event], [group for group in kept if group is not None])

    def _without_ours(self, group: Any) -> Any:
        """A group of hooks less lsptape's, or None if that leaves nothing."""
        if not isinstance(group, dict):
            return group
        hooks = get(group, ["hooks"], list)
        others = [
            hook
            for hook in hooks
            if not (isinstance(hook, dict) and self.is_our_command(hook.get("command")))
        ]
        if others == hooks:
            return group
        return group | {"hooks": others} if others else None

    def group(self, event: str) -> dict[str, Any]:
        """The entry that has the host run lsptape's hook at this event."""
        host, setup, moment = self._host, self._setup, self._host.moments[event]
        seconds = (moment == names.END and setup.max_end_seconds) or TIMEOUT_SECONDS
        hook = {"type": "command", "command": self._hook_command()}
        group = {"hooks": [hook | {"timeout": seconds * setup.timeout_units_per_second}]}
        if moment in _MATCHED and (host.reports_steps or moment == names.BEFORE_TOOL):
            kinds = host.tools | {host.mcp_tools: names.MCP}
            tools = [name for name, kind in kinds.items() if kind in _MATCHED[moment]]
            return {"matcher": f"^({'|'.join(tools)})$", **group}
        if moment == names.COMPACTED and host.compaction_trigger:
            return {"matcher": host.compaction_trigger, **group}
        return group

    def _put_plugin(self, change: SettingsFile, remove: bool) -> None:
        if change.before is not None and not self.is_our_command(change.before):
            raise LsptapeError(f"{change.path} was not written by lsptape; nothing was changed")
        change.after = None if remove else self.plugin()

    def plugin(self) -> str:
        """The source of OpenCode's plugin, with this installation's command in it."""
        source = files("lsptape.recorder.hosts").joinpath("opencode.js").read_text()
        return source.replace('"lsptape hook opencode"', json.dumps(self._hook_command()))

    def _put_server(self, settings: Table, remove: bool) -> None:
        keys = [*self._setup.servers_key, "lsptape"]
        if self._setup.default:
            put_default(settings, *self._setup.default, remove=remove)
        if remove:
            put(settings, keys, None)
            return
        entry = self._setup.server([*self._command, "mcp", "--host", self._host.name], self._env)
        if self._setup.filters_environment:
            commands = (command_variable(spec.name) for spec in (*BUILT_IN, *LINTERS))
            listed = get(settings, [*keys, "env_vars"], list)
            ours = (*SWITCHES, *commands, *_TOOLCHAIN_VARIABLES)
            entry["env_vars"] = [*listed, *(name for name in ours if name not in listed)]
        if not get(settings, keys, dict):
            put(settings, keys, {key: value for key, value in entry.items() if value != {}})
        # What the user has added to the entry stays, in its environment too.
        for key, value in entry.items():
            if isinstance(value, dict):
                put(settings, [*keys, key, "LSPTAPE_HOME"], value.get("LSPTAPE_HOME"))
            elif get(settings, keys, dict).get(key) != value:
                get(settings, keys, dict)[key] = value


def _remove_empty_folders(file: Path) -> None:
    """Removes the empty folders above a file, of those that `init` may have made."""
    with suppress(OSError):
        for folder in file.parents:
            if folder.name.lstrip(".") not in ("plugins", *SETUPS):
                break
            folder.rmdir()


def _command(for_user: bool) -> list[str]:
    """The words with which a host runs lsptape.

    The bare name suits shared settings, but a virtual environment may be off the host's PATH.
    A user's settings apply in every clone, whose `sitecustomize.py` PYTHONPATH may lead to.
    """
    own, found = os.path.abspath(sys.argv[0]), shutil.which("lsptape")
    scripts = sysconfig.get_path("scripts")
    if os.path.basename(own) != "lsptape":
        own = os.path.join(scripts, "lsptape")
    if for_user and not python_path.is_needed():
        return [sys.executable, "-E", own]
    if not found or os.path.realpath(found) != os.path.realpath(own):
        return [own]
    is_in_an_environment = sys.prefix != sys.base_prefix and os.path.dirname(found) == scripts
    return [own if is_in_an_environment else "lsptape"]
