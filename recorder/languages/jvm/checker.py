"""What the checkers of Java and Kotlin do alike: judge a file only with its build's classpath."""

import asyncio
import os
import posixpath
import re
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.events import Json
from ....replay.model.paths import holds, upwards
from ....replay.render.text import one_line
from ...lsp.causes import masked
from ...lsp.client import Excluded
from ...lsp.diagnostics import Checker
from ...lsp.spec import ServerSpec, Surroundings
from ...workspace.disk import Change
from ...workspace.imports import ImportStyle
from ...workspace.tree import Kind
from . import gradle, maven
from .source_sets import BuildFault, SourceSet, holder, source_folders

_GRADLE_SETTINGS = "settings.gradle", "settings.gradle.kts"
_BUILD_FILES = "pom.xml", "build.gradle", "build.gradle.kts", *_GRADLE_SETTINGS
_CONFIG_FILES = r"pom\.xml|maven\.config|.*\.gradle(\.kts)?|gradle\.properties|.*\.versions\.toml"
_SUFFIXES = ".java", ".kt"
_JVM_SUFFIXES = *_SUFFIXES, ".groovy", ".scala"

_NOT_BUILT = "its classpath is unknown: no source set of the build holds it"
_OTHER_BUILDS = {
    "build.xml": "Ant", "BUILD.bazel": "Bazel", "BUILD": "Bazel", "MODULE.bazel": "Bazel",
    "build.sbt": "sbt", "build.mill": "Mill", "project.clj": "Leiningen", ".classpath": "Eclipse",
}  # fmt: skip
_GENERATOR = re.compile(
    r"generat|antlr|proto|jaxb|xjc|avro|javacc|jflex|modello|add-\S*source", re.I
)
_GENERATED_FROM = (
    ".proto", ".g4", ".xsd", ".wsdl", ".avsc", ".avdl", ".jj", ".flex", ".mdo", ".thrift",
    ".graphqls", "openapi.yaml", "openapi.yml", "openapi.json",
)  # fmt: skip


def build_root(workspace: str, project: str) -> str:
    """The folder of the whole build that a module belongs to."""
    root = project
    for folder in upwards(project):
        place = os.path.normpath(f"{workspace}/{folder}")
        if any(os.path.exists(f"{place}/{name}") for name in _GRADLE_SETTINGS):
            return folder
        if maven.lists_module(place, os.path.normpath(f"{workspace}/{root}")):
            root = folder
    return root


def hold_back_builds(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """A build file can run anything. Until it is trusted, the server has only the sources."""
    files = (Path(around.workspace, around.folder, name) for name in _BUILD_FILES)
    cause = around.waiting_for_trust(filter(Path.exists, files))
    return replace(spec, launches=tuple(replace(each, withheld=cause) for each in spec.launches))


def built_language(spec: ServerSpec) -> ServerSpec:
    """Adds what follows from being built with Maven or Gradle."""
    return replace(
        spec,
        markers=_BUILD_FILES,
        root=build_root,
        adapt=hold_back_builds,
        adapts_to=_CONFIG_FILES,
        config_files=_CONFIG_FILES,
        variables=r"JAVA_HOME|MAVEN_(OPTS|ARGS)|GRADLE_(OPTS|USER_HOME)",
        toolchain=("java", "mvn", "gradle"),
        imports=ImportStyle(re.compile(r"\b[A-Z]\w+")),  # A package's own need no import.
        startup_seconds=120,
    )


class BuildChecker(Checker):
    """`sets` has each source of the project in some set, with a fault if need be."""

    sets: list[SourceSet]

    async def before_start(self) -> None:
        site = self.server.site
        os.makedirs(site.scratch, mode=0o700, exist_ok=True)
        self._complaints: dict[str, str] = {}
        known, fault = await self._ask_the_build()
        known = [replace(s, sources=[*filter(os.path.isdir, s.sources)]) for s in known]
        listed = (f"{site.workspace}/{path}" for path in self.server.disk.tree.files)
        self.files = [each for each in listed if holds(site.project, each)]
        rest = [each for each in self.files if each.endswith(_SUFFIXES) and not holder(known, each)]
        roots = await asyncio.to_thread(source_folders, rest)
        jars = [] if fault else sorted(map(str, Path(site.project).glob("lib*/**/*.jar")))
        self.sets = [*known, SourceSet(roots, jars, fault=fault)]
        is_expected = fault in (None, _NOT_BUILT, self.server.launch.withheld)
        self._has_failed = bool(self._complaints) or not is_expected

    async def _ask_the_build(self) -> tuple[list[SourceSet], str | None]:
        """The sets that the build knows, and why any other file's classpath is not known."""
        site, present = self.server.site, set(os.listdir(self.server.site.project))
        if withheld := self.server.launch.withheld:
            return [], withheld
        if present.isdisjoint(_BUILD_FILES):
            other = next((tool for name, tool in _OTHER_BUILDS.items() if name in present), None)
            return [], other and f"its classpath is unknown: lsptape cannot ask {other} for it"
        name, tool = ("Maven", maven) if "pom.xml" in present else ("Gradle", gradle)
        try:
            sets, complaints = await tool.source_sets(site)
        except (BuildFault, OSError) as error:
            return [], f"its classpath is unknown: {error}"
        step = f"its classpath is unknown until {name} has built it once; offline, it said"
        for folder, complaint in complaints.items():
            words = masked(complaint, site.env, self.server.spec, site.masks)
            self._complaints[folder] = f"{step}: {one_line(words, 250)}"
        return sets, _NOT_BUILT

    def location(self, path: str) -> str:
        return posixpath.join(self.server.client.workspace, path)

    def set_of(self, path: str) -> SourceSet:
        found = holder(self.sets, self.location(path))
        return found[0] if found else self.sets[-1]

    async def admit(self, path: str, text: str) -> None:
        await super().admit(path, text)
        found = holder(self.sets, location := self.location(path))
        if not found or found[0].fault:
            nearest = max((f for f in self._complaints if holds(f, location)), key=len, default="")
            raise Excluded(self._complaints.get(nearest) or self.sets[-1].fault or _NOT_BUILT)
        if found[0].leaves_out(os.path.relpath(location, found[1])):
            raise Excluded("the build excludes it")

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        own = self.set_of(path)
        others = (self.set_of(each) if each.endswith(_SUFFIXES) else own for each in changed)
        if changed and not own.fault and not any(e is own or own.needs(e) for e in others):
            return False
        return await super().can_affect(path, text, changed)

    def misses(self, change: Change) -> bool:
        """A new source folder, another classpath, or a build that may have fetched what lacked."""
        if change.path.endswith(_SUFFIXES):
            location = self.location(change.path)
            is_new = change.kind is Kind.CREATED and holds(self.server.site.project, location)
            return is_new and not holder(self.sets, location)
        if change.path.endswith((".class", ".jar")):
            return self._has_failed or not change.ignored
        return not change.ignored and self.server.spec.sources.configures(change.path)

    def unseen_code(self, path: str, suffixes: tuple[str, ...]) -> str | None:
        """Why any error in a file may be false: its class can use or inherit what is not seen.

        Only the sources that have these suffixes are read.
        """
        used = self._used_by(path)
        if any("lombok" in os.path.basename(jar) for each in used for jar in each.processors):
            return "the code that Lombok adds is not seen"
        if any(map(self._is_behind, used)):
            return "the build has yet to generate its code"
        # The other languages of a set have folders beside its own, as `src/main/groovy` is.
        folders = {os.path.dirname(root) for each in used for root in each.sources}
        for file in self.files:
            is_foreign = file.endswith(_JVM_SUFFIXES) and not file.endswith(suffixes)
            if is_foreign and any(holds(folder, file) for folder in folders):
                return f"{os.path.basename(file)} is compiled with it, and is not seen"
        return None

    def unseen_name(self, path: str, names: set[str]) -> str | None:
        """Why the build may know these names, which were not found."""
        sources = (each for each in self.files if each.endswith(_JVM_SUFFIXES)) if names else ()
        classes = {Path(each).stem: each for each in sources}
        for name in sorted(names & classes.keys()):
            if self.set_of(classes[name]).fault:
                return f"it uses {os.path.basename(classes[name])}, whose classpath is unknown"
        own = self.set_of(path)
        processes = bool(names) and any(map(_has_processor, own.processors))
        has_run = any(map(os.path.exists, own.outputs))
        if names and not has_run and (processes or _GENERATOR.search(own.settings)):
            return "it uses names that the build may generate, and that has not run"
        # A processor names a class after the one that it is made from, as in `AutoValue_Tile`.
        derived = (name for name in sorted(names - classes.keys()) for c in classes if c in name)
        if processes and (made := next(derived, None)):
            return f"it uses {made}, which an annotation processor may generate in the next build"
        return None

    def _used_by(self, path: str) -> list[SourceSet]:
        own = self.set_of(path)
        return [each for each in self.sets if each is own or own.needs(each)]

    def _is_behind(self, own: SourceSet) -> bool:
        """Whether it has a generator, and was not built since a schema or grammar last changed."""
        inputs = (f for f in self.files if f.endswith(_GENERATED_FROM) and holds(own.module, f))
        changed = _last_change(inputs) if _GENERATOR.search(own.settings) else 0
        folders = *own.outputs, *(each for each in own.sources if "generated" in each)
        made = (file for each in folders for file in Path(each).rglob("*.*"))
        return bool(changed) and _last_change(made) < changed


def _last_change(files: Iterable[str | Path]) -> float:
    return max(map(os.path.getmtime, filter(os.path.exists, files)), default=0)


def quoting(errors: list[Json], doubt: str) -> str:
    """The cause for a file whose errors may be false, with the first of them."""
    line, words = errors[0]["range"]["start"]["line"] + 1, one_line(errors[0]["message"], 120)
    return f"{doubt}, so this may be false: line {line}: {words}"


@cache
def _has_processor(entry: str) -> bool:
    if not os.path.isabs(entry):  # The build names it as one.
        return True
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(entry) as jar:
        return "META-INF/services/javax.annotation.processing.Processor" in jar.namelist()
    return False
