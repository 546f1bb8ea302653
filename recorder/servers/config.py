"""The servers and rules in force: built in, then the home's files, then the workspace's."""

import os
import posixpath
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ...replay.errors import LsptapeError, UsageError
from ...replay.model.events import Configured, Probe
from ...replay.model.settings import RuleSettings
from ...replay.protocol.uris import is_inside
from ..client.masks import mask_files, read_masks
from ..client.places import Places
from ..languages import BUILT_IN, FALLBACKS, SHARING, launch_for
from ..languages.linters import LINTERS
from ..languages.python import TY
from ..languages.python.python_path import holding_back
from ..languages.vue import join_halves
from ..lsp.spec import Launch, ServerSpec, untrusted
from ..workspace.clone import is_installed_by_user, is_tracked
from .linted_files import LintedFiles
from .linters import linted_from
from .lsp_json import BadConfig, parse_object, parse_servers, read_config
from .project_tools import may_be_cloned, tool_folders
from .trust import is_trusted_config, is_untrusted_code, workspace_config

UNTRUSTED = (
    ".lsptape/lsp.json names programs to run, and is not applied until the user reviews it and "
    "runs `lsptape trust`"
)


def command_variable(server: str) -> str:
    return f"LSPTAPE_{re.sub(r'[^A-Z0-9]', '_', server.upper())}_CMD"


class Config:
    """`servers` keeps only the launches that are installed; `missing` has those with none.

    A server that only a subproject has joins `servers` once a file there is asked about.
    """

    def __init__(self, places: Places, env: Mapping[str, str]) -> None:
        self.places = places
        search = env.get("PATH", os.defpath).split(os.pathsep)
        self._withheld = list(filter(self._may_hold_cloned_programs, search))
        allowed = os.pathsep.join(each for each in search if each not in self._withheld)
        self.env = {**env, "PATH": allowed or os.devnull} if self._withheld else env
        self.env = {**self.env, **holding_back(env, self._may_hold_cloned_modules)}
        self.linted_files = LintedFiles(places.root, self.env, self.for_project)
        self.problems: list[str] = []
        self.missing: list[ServerSpec] = []
        # Why a missing server is not run, although a project has it.
        self.waiting: dict[str, str] = {}
        self.rules = RuleSettings()
        self._probes: dict[str, Probe] = {}
        self._environments: dict[str, object] = {}

        specs = {spec.name: spec for spec in BUILT_IN}
        own = Path(places.home, "lsp.json")
        for path in dict.fromkeys((own, workspace_config(places))):
            with self._noting_problems():
                specs |= self._read_servers(path, needs_trust=path != own)
            with self._noting_problems():
                self._read_rules(path.with_name("rules.json"))
        self.masks = tuple(self._read_masks())
        entries = [spec for spec in specs.values() if spec not in BUILT_IN]
        self._declared = {
            spec.name: replace(self._overridden(spec), workspace=places.root)
            for spec in (_yielding(each, entries) for each in specs.values())
            if spec.languages or spec.names
        }
        # An entry that only replaces a built-in type checker leaves the linters beside it.
        added = [each for each in entries if all(each.name != spec.name for spec in BUILT_IN)]
        self.linters = [
            replace(self._overridden(spec), workspace=places.root)
            for spec in (_yielding(each, added) for each in LINTERS)
            if spec.languages and not any(_stands_for(entry, spec) for entry in entries)
        ]
        self._linted: dict[tuple[str, str], str | None] = {}
        self._fallbacks = [_yielding(spec, entries) for spec in FALLBACKS]
        self._found: dict[str, ServerSpec] = {}
        self._project_programs: set[str] = set()
        self._searched = {""}
        self._tool_folders = set(tool_folders(places.root, "", self.env))
        self._probe(self._declared.values(), "")
        for spec in self.missing:
            self._explain_absence(spec)

    @property
    def fallbacks(self) -> list[ServerSpec]:
        """The installed servers that answer what a file's own do not offer."""
        own = {os.path.basename(program): program for program in self._project_programs}
        return [
            replace(spec, launches=(replace(launch, command=command),), workspace=self.places.root)
            for spec in map(self._overridden, self._fallbacks)
            for launch in spec.launches
            if (
                program := self._which(launch.command[0], spec, launch.bundled)
                or own.get(launch.program)
            )
            and (command := (program, *launch.command[1:]))
        ]

    def event(self) -> Configured:
        return Configured(
            self.rules, [*self._probes.values()], [each.name for each in self.linters]
        )

    def covering(self, path: str) -> list[ServerSpec]:
        self.search(posixpath.dirname(path))
        return [spec for spec in self.servers if spec.covers(path)]

    def concerned(self, path: str) -> list[ServerSpec]:
        self.search(posixpath.dirname(path))
        return [spec for spec in self.servers if spec.concerns(path)] + self.linting(path)

    def linting(self, path: str) -> list[ServerSpec]:
        """The linters that the file's project has a configuration for, installed or not."""
        return [
            spec
            for spec in self.linters
            if (folder := self.linted_from(path, spec)) is not None
            and not self.linted_files.skips(spec, folder, path)
        ]

    def lone_linters(self) -> list[ServerSpec]:
        """The linters at the workspace's root whose language has no server."""
        examples = ((spec, f"any{next(iter(spec.languages))}") for spec in self.linters)
        unserved = ((spec, path) for spec, path in examples if not self.covering(path))
        return [spec for spec, path in unserved if self.linted_from(path, spec) is not None]

    def linted_from(self, path: str, spec: ServerSpec) -> str | None:
        """The folder of the linter's instance for a file, remembered until `forget_linted`."""
        if not (spec.covers(path) and is_inside(path)):
            return None
        if (key := (spec.name, posixpath.dirname(path))) not in self._linted:
            self._linted[key] = linted_from(self.places.root, key[1], spec)
        return self._linted[key]

    def forget_linted(self) -> None:
        self._linted = {}

    def search(self, folder: str) -> None:
        """Looks for the missing servers among the tools of a folder's projects."""
        if folder not in self._searched:
            self._searched.add(folder)
            if new := set(tool_folders(self.places.root, folder, self.env)) - self._tool_folders:
                self._tool_folders |= new
                self._probe(self.missing, folder)

    def for_project(self, spec: ServerSpec, folder: str) -> ServerSpec:
        """The server as it starts in a folder: that project's own version of a program first."""
        if spec.linter:
            return replace(spec, launches=(self._linter_in(spec, folder),))
        found = {launch.program: launch for launch in spec.launches}
        launches: dict[tuple[str, ...], Launch] = {}
        for declared in self._declared.get(spec.name, spec).launches:
            launch = found.get(declared.program)
            is_on_path = launch and launch.command[0] not in self._project_programs
            if not (is_on_path and declared.is_users) and (
                own := self._own(declared, spec, folder)
            ):
                command = own, *declared.command[1:]
                launches[command] = replace(launch or declared, command=command)
            if launch:
                program = launch.command[0]
                if not is_on_path and may_be_cloned(program, self.is_untrusted):
                    launch = replace(launch, refusal=self._waits(program))
                launches.setdefault(launch.command, launch)
        return replace(spec, launches=tuple(launches.values()))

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

    def _may_hold_cloned_modules(self, folder: str) -> bool:
        """A relative entry of PYTHONPATH starts wherever a server runs Python."""
        if not os.path.isabs(folder):
            return self.is_untrusted(self.places.root)
        return self.is_untrusted(folder) and not is_installed_by_user(folder)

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
        first = spec.launches[0]
        launch = first if first.is_users or spec.linter else launch_for(command)
        return replace(spec, launches=(replace(launch, command=command, is_users=True),))

    def _probe(self, specs: Iterable[ServerSpec], folder: str) -> None:
        self._found |= {each.name: found for each in specs if (found := self._find(each, folder))}
        installed = {name: self._found[name] for name in self._declared if name in self._found}
        self.servers = list(join_halves(installed).values())
        self.missing = [spec for name, spec in self._declared.items() if name not in installed]

    def _find(self, spec: ServerSpec, folder: str) -> ServerSpec | None:
        found, missing = [], []
        for launch in spec.launches:
            program = self._which(launch.command[0], spec, launch.bundled)
            if not program and (program := self._own(launch, spec, folder)):
                self._project_programs.add(program)
            if program:
                found.append(replace(launch, command=(program, *launch.command[1:])))
            else:
                missing.append(launch.command[0])
        commands = [list(each.command) for each in found]
        self._probes[spec.name] = Probe(spec.name, commands, missing, spec.env)
        if not found:
            return None
        if (needed := found[0].needs) and not self._which(needed, spec):
            if own := self._own(Launch((needed,)), spec, folder):
                search = spec.env.get("PATH", self.env.get("PATH", "")), os.path.dirname(own)
                spec = replace(spec, env=spec.env | {"PATH": os.pathsep.join(search)})
            else:
                cause = f"{found[0].program} needs {needed} on PATH to find errors"
                spec = replace(spec, blind=cause)
        return replace(spec, launches=tuple(found))

    def _own(self, launch: Launch, spec: ServerSpec, folder: str) -> str | None:
        """The program as installed for a folder's project, if it may run."""
        name = launch.command[0]
        for tools in () if "/" in name else tool_folders(self.places.root, folder, self.env):
            if (program := shutil.which(name, path=tools)) and launch.can_serve(program):
                if not may_be_cloned(program, self.is_untrusted):
                    return program
                self.waiting[spec.name] = self._waits(program)
        return None

    def _linter_in(self, spec: ServerSpec, folder: str) -> Launch:
        [launch] = spec.launches
        self.waiting.pop(spec.name, None)
        own, on_path = self._own(launch, spec, folder), self._which(launch.command[0], spec)
        if program := (on_path or own) if launch.is_users else (own or on_path):
            return replace(launch, command=(program, *launch.command[1:]))
        absent = f"{spec.name} is configured, but not installed ({spec.install})"
        return replace(launch, refusal=self.waiting.get(spec.name, absent))

    def _waits(self, program: str) -> str:
        return untrusted(os.path.relpath(program, self.places.root))

    def _explain_absence(self, spec: ServerSpec) -> None:
        name = spec.launches[0].command[0]
        for folder in filter(os.path.isabs, self._withheld):
            if program := shutil.which(name, path=folder):
                self.problems.append(untrusted(program))
        if spec.launches[0].is_users:
            hint = " (arguments go in `args`)" if " " in name else ""
            cause = self.waiting.get(spec.name, f"{name!r} was not found{hint}")
            self.problems.append(f"server {spec.name!r} cannot start: {cause}")

    def _which(self, program: str, spec: ServerSpec, bundled: bool = False) -> str | None:
        if "/" in program:
            return shutil.which(os.path.join(self.places.root, os.path.expanduser(program)))
        # A relative entry would let a cloned repository supply the program.
        search = spec.env.get("PATH", self.env.get("PATH", ""))
        folders = [folder for folder in search.split(os.pathsep) if os.path.isabs(folder)]
        if bundled:
            folders.append(sysconfig.get_path("scripts"))
        return shutil.which(program, path=os.pathsep.join(folders))


def _stands_for(entry: ServerSpec, linter: ServerSpec) -> bool:
    """Whether an entry of `lsp.json` has a linter's name, or runs it under another."""
    words = map(posixpath.basename, entry.launches[0].command)
    return entry.name == linter.name or any(linter.name in word.split("-") for word in words)


def _yielding(spec: ServerSpec, entries: list[ServerSpec]) -> ServerSpec:
    """A built-in server, less the files that the user has named a server for."""
    if not entries or spec in entries or spec in (*SHARING, TY):
        return spec
    extensions = [each for entry in entries for each in entry.languages]
    names = [each for entry in entries for each in entry.names]
    return replace(
        spec,
        languages={key: value for key, value in spec.languages.items() if key not in extensions},
        names={key: value for key, value in spec.names.items() if key not in names},
        ceded=(*spec.ceded, *names, *(f"*{each}" for each in extensions)),
    )
