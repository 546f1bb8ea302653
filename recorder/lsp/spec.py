"""What lsptape knows about a server, whether built in or from `lsp.json`."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...replay.model.events import Encoding, Json
from ...replay.model.file_names import is_named
from ..workspace import bases, clone, embeds
from ..workspace.disk import Disk
from ..workspace.file_types import FileTypes, file_type
from ..workspace.imports import ImportStyle
from ..workspace.listing import list_files
from ..workspace.packages import Packaging
from ..workspace.source_index import Sources
from .answering import own_server
from .diagnostics import Checker

if TYPE_CHECKING:
    from .server import Server


class Site(NamedTuple):
    """Where a server is about to run. `scratch` is for what it must not write in the workspace.

    `masks` are the user's patterns of what no model may read in its output. `env` is the
    session's. A mirror's `base` is what its paths have before those of the real workspace.
    """

    workspace: str
    project: str
    scratch: str
    masks: tuple[re.Pattern[str], ...] = ()
    env: Mapping[str, str] = {}
    base: str = ""
    # A private folder whose path is short and ASCII.
    runtime: str = ""


class Surroundings(NamedTuple):
    """A project's `folder` in the real workspace, and the session that wants a server for it."""

    workspace: str
    folder: str
    env: Mapping[str, str]
    files: Collection[str]
    # Whether an absolute path leads to a part of the workspace whose code the user has not allowed.
    is_untrusted: Callable[[str], bool]
    is_tracked: Callable[[str], bool | None] = clone.is_tracked
    # It is told each cause for which something waits for trust.
    on_waiting: Callable[[str], object] = lambda cause: None

    def cloned_files(self) -> list[str]:
        """The `files`, and until trust all else that git has, such as links."""
        is_untrusted = self.is_untrusted(self.workspace)
        return sorted({*self.files, *(list_files(self.workspace) if is_untrusted else ())})

    def waiting_for_trust(self, code: Iterable[Path]) -> str | None:
        """The cause, with the step that ends it, if any of this code may not run yet."""
        path = next((each for each in code if self.is_untrusted(str(each))), None)
        if path is None:
            return None
        self.on_waiting(cause := untrusted(os.path.relpath(path, self.workspace)))
        return cause


class Excluding(NamedTuple):
    """A `Launch.excludes` for all files."""

    cause: str

    def __call__(self, workspace: str, path: str, text: str) -> str:
        return self.cause


class Launch(Struct, frozen=True):
    """One program that can serve, with its quirks."""

    command: tuple[str, ...]
    options: Any = None
    settings: Json = {}
    env: dict[str, str] = {}
    # Notifications that it gets after the handshake.
    greetings: tuple[str, ...] = ()
    # Corrects what it declares: it has some capabilities unsaid, and others do not work.
    capabilities: Json = {}
    # False: it is told of no workspace folder.
    has_folder: bool = True
    # Fits the above to one project, just before the start.
    fit: "Callable[[Launch, Site], Launch] | None" = None
    # Set where a server counts columns otherwise than it says, and where its linter does.
    encoding: Encoding | None = None
    diagnostic_encoding: Encoding | None = None
    # Plain text is shorter, where a server does not garble it.
    hover_formats: tuple[str, ...] = ("plaintext", "markdown")
    # False for a server that is always asked, and would only waste time on pushes.
    wants_pushes: bool = True
    # If it answers pulls, its pushes add nothing: see extra_pushes.py.
    pull_only: bool = True
    # Its first push for a change is its verdict: see empty_pushes.py.
    pushes_once: bool = False
    # It pushes this many empty lists for a change before one that is its verdict.
    empty_waves: int = 0
    # It takes in a change to a closed file only when that is opened.
    reads_on_open: bool = False
    # Its pushes for files that are not open are results too.
    pushes_unopened: bool = False
    # It is asked one project after another, and so need keep only the latest loaded.
    keeps_one_project: bool = False
    # It answers for a file that is not open.
    checks_unopened: bool = False
    # An import finds an open file that is not on disk, so it can be shown a deleted one.
    finds_unsaved: bool = False
    # It takes a byte order mark for a character, in the files that it reads for itself.
    counts_bom: bool = False
    # False: its quick fixes import nothing, so a fallback is asked for those.
    adds_imports: bool = True
    # The folders that it is to work in, if not its project's.
    folders: tuple[str, ...] = ()
    # The program that finds its diagnostics. Without that, its silence means nothing.
    needs: str | None = None
    # Given the workspace, a file and its text: why it would misjudge that file, if it would.
    excludes: Callable[[str, str, str], str | None] = lambda workspace, path, text: None
    # Why it must not be started for this project; and why it is kept from building it.
    refusal: str | None = None
    withheld: str | None = None
    # The user named it, in `lsp.json` or a variable.
    is_users: bool = False
    # Patterns for `Severity: message` of what it reports in sound files.
    false_alarms: tuple[str, ...] = ()
    # For a linter: patterns for the codes of its rules about formatting; and whether all else fails
    # its command line, whatever the severity.
    formatting: tuple[str, ...] = ()
    only_errors: bool = False
    # It offers pulls only to a client that it may ask to pull again.
    pulls_need_refresh: bool = False
    # The `source code` of errors at which it stops looking for others, such as those of syntax.
    halting: tuple[str, ...] = ()
    # A regular expression for what it logs when it can no longer answer truly. It is restarted.
    fatal_log: str = "(?!)"
    # It is installed with lsptape, and so need not be on PATH.
    bundled: bool = False
    # Whether the version of its program that a project has installed at a path can serve.
    can_serve: Callable[[str], bool] = lambda program: True
    # The program that gives its verdicts, where the command only wraps that.
    wrapped: str = ""
    checker: type[Checker] = Checker

    @property
    def program(self) -> str:
        return self.wrapped or posixpath.basename(self.command[0])


def wrapping(module: str) -> Callable[[Launch, Site], Launch]:
    """A `Launch.fit` that puts one of lsptape's own servers in front of the command."""

    def fit(launch: Launch, site: Site) -> Launch:
        command = *own_server(module), *launch.command
        return replace(launch, command=command, wrapped=launch.program)

    return fit


class Linter(NamedTuple):
    """The `names` of a linter's configurations, and tests of one at an absolute path: whether it
    has settings for the linter, and whether it holds whatever those above it say. Where its server
    lints files that its command line passes over, as the `ignore_files` have it, `listing` is the
    subcommand that starts the server, and the arguments in its place that print the files to lint.
    """

    names: tuple[str, ...]
    is_config: Callable[[str], bool] = lambda config: True
    is_root: Callable[[str], bool] = lambda config: False
    ignore_files: tuple[str, ...] = ()
    listing: tuple[str, tuple[str, ...]] | None = None

    def configs(self, workspace: str, folder: str) -> list[str]:
        start = os.path.join(workspace, folder, "")
        present = (start + name for name in self.names if os.access(start + name, os.F_OK))
        return list(filter(self.is_config, present))


class ServerSpec(Struct, frozen=True):
    """The first of `launches` that starts serves."""

    name: str
    languages: dict[str, str]
    launches: tuple[Launch, ...]
    install: str = ""
    # Language ids by file name pattern: of more files that it serves, and of some that it does.
    names: dict[str, str] = {}
    dialects: dict[str, str] = {}
    # Patterns for the names of files that it leaves to others, such as a server in `lsp.json`.
    ceded: tuple[str, ...] = ()
    # Given the workspace and a folder in it, whether it serves that, where it does not serve all.
    within: Callable[[str, str], bool] | None = None
    # Its files define no symbols of a program, and may move without its say.
    is_prose: bool = False
    # A folder with one of these files is a project.
    markers: tuple[str, ...] = ()
    # Given the workspace and a project in it, the folder whose instance serves that project.
    root: Callable[[str, str], str] = lambda workspace, project: project
    # What it reads once, at its start, in its project or above: it is restarted when one changes.
    restart_triggers: tuple[str, ...] = ()
    # Fits it to a project and a session before each start, and again when a file changes whose
    # name matches `adapts_to`.
    adapt: "Callable[[ServerSpec, Surroundings], ServerSpec]" = lambda spec, around: spec
    adapts_to: str = "(?!)"
    # Set by `adapt`: the folders of installed packages, and absolute patterns for all else that
    # the fit rests on. A change to either restarts it.
    packages: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()
    # A pattern for the variables that it reads, and the programs that it looks for on PATH.
    # Sessions share an instance only if they agree on those.
    variables: str = "(?!)"
    toolchain: tuple[str, ...] = ()
    # No file of it depends on another, so an edit is owed no check but its own.
    independent: bool = False
    # Set for a linter, which runs beside a file's own servers where its configuration is.
    linter: Linter | None = None
    imports: ImportStyle = ImportStyle()
    # A pattern for the names of files that affect all others; and, given the name and text of
    # one, the part of it that does.
    config_files: str = "(?!)"
    setting: Callable[[str, str], object] = lambda name, text: text
    # Given such a file's absolute path, those of all that it extends.
    extends: Callable[[str], Iterable[str]] | None = None
    # The language id of a file that it serves, if any server's settings extend that.
    language_of_bases: str | None = None
    # How its packages are installed, where no manifest says which there are.
    packaging: Packaging | None = None
    # The suffixes of other files that its sources can import.
    imported: tuple[str, ...] = ()
    # Of some deleted files, those that its sources may have needed, although they never read them.
    needs_files: Callable[[Disk, list[str]], list[str]] = lambda disk, paths: []
    # The suffixes of files that can import its sources, and that it is not asked about.
    unread: tuple[str, ...] = ()
    # Whether the instance at a folder can see a change outside it, given the files that import
    # the changed ones; None if those are not all known.
    reaches: Callable[[Disk, str, Collection[str] | None], bool] = lambda disk, folder, files: True
    # For its mirror (see servers/mirror.py): a pattern for the folders of installed packages that
    # link back into the workspace; whether it runs the project's build; and the variables that
    # differ at the second site from the first.
    linking_folders: str = "(?!)"
    runs_builds: bool = False
    mirror_env: "Callable[[Server, Site, Site], dict[str, str]]" = lambda server, site, mirror: {}
    # False if it follows its own documentation, and no test has run it.
    is_tested: bool = True
    # For `doctor`: the smallest project with an error, which is in its first file.
    sample: dict[str, str] = {}
    # The server that it puts questions to, through its client.
    partner: "ServerSpec | None" = None
    env: dict[str, str] = {}
    startup_seconds: float = 30
    max_restarts: int = 3
    folder: str | None = None
    # Where the files are whose first lines say whether it serves them.
    workspace: str = ""
    # Why it cannot judge files on this machine, although it can navigate them.
    blind: str | None = None

    def language(self, path: str) -> str | None:
        if self.language_of_bases and bases.extended_by(self.workspace, path):
            return self.language_of_bases
        by_name = (*self.names.items(), *self.dialects.items())
        named = (language for name, language in by_name if is_named(path, [name]))
        return next(named, None) or self.languages.get(file_type(self.workspace, path))

    @property
    def is_program(self) -> bool:
        """Whether its files are code that uses other files' names, rather than data or prose."""
        return not (self.independent or self.is_prose)

    @property
    def types(self) -> FileTypes:
        extensions, names = tuple(self.languages), tuple(self.names)
        return FileTypes(self.workspace, extensions, names, self.ceded, self.within)

    @property
    def sources(self) -> Sources:
        settings = re.compile(self.config_files)
        return Sources(self.types, settings, self.imports, self.imported, self.extends)

    def concerns(self, path: str) -> bool:
        """Whether a change to the file may change the diagnostics of those that it covers."""
        imported = (*self.imported, *self.languages) if self.within else self.imported
        is_read = self.sources.concerns(path) or path.endswith(imported)
        return is_read or bool(self.embedders(path))

    def embedders(self, path: str) -> list[str]:
        return embeds.embedders(self.workspace, path) if self.imports.embedded else []

    def is_adapted_to(self, path: str) -> bool:
        name = posixpath.basename(path)
        is_config = self.linter is not None and name in self.linter.names
        return is_config or bool(re.fullmatch(self.adapts_to, name))

    def covers(self, path: str) -> bool:
        return self.types.covers(path)


def untrusted(name: str) -> str:
    return (
        f"{name} can run this workspace's own code, which waits until the user runs `lsptape trust`"
    )


def merged(base: Any, over: Any) -> Any:
    """Nested settings, in which `over` wins."""
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: merged(base.get(key), value) for key, value in over.items()}
