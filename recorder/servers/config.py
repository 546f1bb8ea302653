"""The servers and rules in force: built in, then the home's files, then the workspace's."""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ...replay.errors import LsptapeError, UsageError
from ...replay.model.events import Configured, Probe
from ...replay.model.settings import RuleSettings
from ..client.masks import mask_files, read_masks
from ..client.places import Places
from ..languages import BUILT_IN, FALLBACKS, launch_for
from ..languages.vue import join_halves
from ..lsp.spec import ServerSpec, untrusted
from ..workspace.clone import is_tracked
from .lsp_json import BadConfig, parse_object, parse_servers, read_config
from .trust import is_trusted_config, is_untrusted_code, workspace_config

UNTRUSTED = (
    ".lsptape/lsp.json names programs to run, and is not applied until the user reviews it and "
    "runs `lsptape trust`"
)


def command_variable(server: str) -> str:
    return f"LSPTAPE_{re.sub(r'[^A-Z0-9]', '_', server.upper())}_CMD"


class Config:
    """`servers` keeps only the launches that PATH has; `missing` has those with none."""

    def __init__(self, places: Places, env: Mapping[str, str]) -> None:
        self.places = places
        search = env.get("PATH", os.defpath).split(os.pathsep)
        self._withheld = list(filter(self._may_hold_cloned_programs, search))
        allowed = os.pathsep.join(each for each in search if each not in self._withheld)
        self.env = {**env, "PATH": allowed or os.devnull} if self._withheld else env
        self.problems: list[str] = []
        self.missing: list[ServerSpec] = []
        self.rules = RuleSettings()
        self._probes: list[Probe] = []
        self._environments: dict[str, object] = {}

        specs = {spec.name: spec for spec in BUILT_IN}
        own = Path(places.home, "lsp.json")
        for path in dict.fromkeys((own, workspace_config(places))):
            with self._noting_problems():
                specs |= self._read_servers(path, needs_trust=path != own)
            with self._noting_problems():
                self._read_rules(path.with_name("rules.json"))
        self.masks = tuple(self._read_masks())
        probed = (self._probe(self._overridden(spec)) for spec in specs.values())
        self.servers = list(join_halves({spec.name: spec for spec in probed if spec}).values())

    @cached_property
    def fallbacks(self) -> list[ServerSpec]:
        """The bundled servers that answer what a file's own do not offer."""
        return [
            replace(spec, launches=(replace(launch, command=command),), workspace=self.places.root)
            for spec in map(self._overridden, FALLBACKS)
            for launch in spec.launches
            if (program := self._which(launch.command[0], spec, launch.bundled))
            and (command := (program, *launch.command[1:]))
        ]

    def event(self) -> Configured:
        return Configured(self.rules, self._probes)

    def covering(self, path: str) -> list[ServerSpec]:
        return [spec for spec in self.servers if spec.covers(path)]

    def concerned(self, path: str) -> list[ServerSpec]:
        return [spec for spec in self.servers if spec.concerns(path)]

    def environment_of(self, spec: ServerSpec) -> object:
        """The part of the session's environment that a server reads."""
        if spec.name not in self._environments:
            variables = {k: v for k, v in self.env.items() if v and re.fullmatch(spec.variables, k)}
            programs = [self._which(program, spec) for program in spec.toolchain]
            self._environments[spec.name] = variables, programs
        return self._environments[spec.name]

    def is_untrusted(self, path: str) -> bool:
        return is_untrusted_code(self.places, path)

    def _may_hold_cloned_programs(self, folder: str) -> bool:
        """A server runs tools from PATH, and finds a relative entry in its project."""
        if not os.path.isabs(folder):
            return self.is_untrusted(self.places.root)
        return self.is_untrusted(folder) and is_tracked(folder) is True

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except BadConfig as error:
            self.problems.append(str(error))

    def _read_servers(self, path: Path, needs_trust: bool) -> dict[str, ServerSpec]:
        content = read_config(path)
        if content and needs_trust and not is_trusted_config(self.places, content):
            self.problems.append(UNTRUSTED)
            return {}
        specs, problems = parse_servers(path, content)
        self.problems += problems
        return specs

    def _read_rules(self, path: Path) -> None:
        for key, value in parse_object(path, read_config(path)).items():
            try:
                self.rules = self.rules.changed({key: value})
            except UsageError as error:
                self.problems.append(f"{path}: {error}")

    def _read_masks(self) -> Iterator[re.Pattern[str]]:
        own, workspaces = mask_files(self.places)
        # A pattern can be made to run for ever, so a cloned repository's wait for trust.
        is_trusted = workspaces.exists() and not self.is_untrusted(str(workspaces))
        for file in [own, workspaces] if is_trusted else [own]:
            try:
                yield from read_masks(file)
            except LsptapeError as error:
                self.problems.append(str(error))

    def _overridden(self, spec: ServerSpec) -> ServerSpec:
        variable = command_variable(spec.name)
        try:
            command = tuple(shlex.split(self.env.get(variable, "")))
        except ValueError as error:
            self.problems.append(f"{variable} is not applied: {error}")
            return spec
        if not command:
            return spec
        launch = launch_for(command) if spec in BUILT_IN else spec.launches[0]
        return replace(spec, launches=(replace(launch, command=command),))

    def _probe(self, spec: ServerSpec) -> ServerSpec | None:
        found, missing = [], []
        for launch in spec.launches:
            if program := self._which(launch.command[0], spec, launch.bundled):
                found.append(replace(launch, command=(program, *launch.command[1:])))
            else:
                missing.append(launch.command[0])
        self._probes.append(Probe(spec.name, [list(f.command) for f in found], missing, spec.env))
        if not found:
            self.missing.append(spec)
            for folder in filter(os.path.isabs, self._withheld):
                if program := shutil.which(missing[0], path=folder):
                    self.problems.append(untrusted(program))
            if spec not in BUILT_IN:
                hint = " (arguments go in `args`)" if " " in missing[0] else ""
                cause = f"{missing[0]!r} was not found{hint}"
                self.problems.append(f"server {spec.name!r} cannot start: {cause}")
            return None
        if (needed := found[0].needs) and not self._which(needed, spec):
            spec = replace(spec, blind=f"{found[0].program} needs {needed} on PATH to find errors")
        return replace(spec, launches=tuple(found), workspace=self.places.root)

    def _which(self, program: str, spec: ServerSpec, bundled: bool = False) -> str | None:
        if "/" in program:
            return shutil.which(os.path.join(self.places.root, os.path.expanduser(program)))
        # A relative entry would let a cloned repository supply the program.
        search = spec.env.get("PATH", self.env.get("PATH", ""))
        folders = [folder for folder in search.split(os.pathsep) if os.path.isabs(folder)]
        if bundled:
            folders.append(sysconfig.get_path("scripts"))
        return shutil.which(program, path=os.pathsep.join(folders))
