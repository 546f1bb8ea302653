"""Maven's source sets, from what its compiler plugin is given in a copy that has no sources."""

import asyncio
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from ...lsp.spec import Site
from ...workspace.sources import read_if_possible
from ...workspace.tree import NEVER_WATCHED
from . import tools
from .source_sets import SourceSet, subfolders

# For a mere prefix, Maven would look for each of the project's other plugins too.
_PLUGIN = "org.apache.maven.plugins:maven-compiler-plugin"
_GOALS = f"{_PLUGIN}:compile@default-compile", f"{_PLUGIN}:testCompile@default-testCompile"
_CONFIGURATION = re.compile(
    r"Configuring mojo .*?maven-compiler-plugin:[^:]*:(testCompile|compile)\b(.*?)-- end config",
    re.DOTALL,
)
_TESTS = re.compile(r"<type>\s*test-jar|<classifier>\s*tests\s*<")
_PARAMETER = re.compile(r"^\[DEBUG\] +\([fs]\) (\w+) = (.*)", re.MULTILINE)


async def source_sets(site: Site) -> tuple[list[SourceSet], dict[str, str]]:
    """The sets whose dependencies are at hand, and Maven's words on the rest, by their folders."""
    store = Path(site.env.get("HOME", "/"), ".m2/wrapper/dists")
    program = tools.find(site, "mvn", ".mvn/wrapper/maven-wrapper.properties", store)
    copy = f"{site.scratch}/poms"
    modules = await asyncio.to_thread(_copy_poms, site.workspace, copy)
    command = [program, "--offline", "--batch-mode", "--fail-never", "-X", "-T1", *_GOALS]
    output = await tools.output_of(command, copy + site.project.removeprefix(site.workspace), site)
    output = output.replace(copy, site.workspace)
    found = [
        _source_set(dict(_PARAMETER.findall(parameters)), goal == "testCompile")
        for goal, parameters in _CONFIGURATION.findall(output)
    ]
    _add_test_jars(found, modules)
    complaints = re.findall(r"^\[(?:ERROR|FATAL)\] (?:\[ERROR\] )?(\S.*)", output, re.MULTILINE)
    faults = {site.project: (complaints or [output[-300:]])[0]} if complaints or not found else {}
    for words in complaints:
        if (named := re.search(r"on project ([\w.-]+):", words)) and named[1] in modules:
            faults[modules[named[1]]] = words
    return found, faults


def lists_module(parent: str, module: str) -> bool:
    listed = re.findall(r"<module>\s*(.*?)\s*</module>", read_if_possible(parent, "pom.xml") or "")
    places = (os.path.normpath(f"{parent}/{each.removesuffix('pom.xml')}") for each in listed)
    return module in places


def _copy_poms(workspace: str, copy: str) -> dict[str, str]:
    """Returns the folder of each module, by its artifact."""
    shutil.rmtree(copy, ignore_errors=True)
    poms = {}
    for folder, folders, names in os.walk(workspace):
        has_pom = "pom.xml" in names
        left_out = {*NEVER_WATCHED, ".lsptape", *(("src", "target") if has_pom else ())}
        folders[:] = [each for each in folders if each not in left_out]
        place = Path(copy + folder.removeprefix(workspace))
        if has_pom:  # Else the modules that need this one would look for it in a repository.
            (place / "target/classes").mkdir(parents=True)
            poms[folder] = Path(folder, "pom.xml").read_text("latin-1")  # Any encoding survives.
        for name in names:
            if name.endswith(".jar") or place.name == ".mvn":
                place.mkdir(parents=True, exist_ok=True)
                (os.symlink if name.endswith(".jar") else shutil.copy)(
                    f"{folder}/{name}", place / name
                )
    modules = {_artifact(_without("parent", pom)): folder for folder, pom in poms.items()}
    for folder, pom in poms.items():
        for each in _on_tests_of(modules, pom):  # Maven would look for these in a repository.
            pom = pom.replace(each, "")
        Path(copy + folder.removeprefix(workspace), "pom.xml").write_text(pom, "latin-1")
    return modules


def _on_tests_of(modules: Collection[str], pom: str) -> list[str]:
    """The pom's dependencies on the tests of these modules."""
    declared = re.findall(r"<dependency>.*?</dependency>", pom, re.DOTALL)
    return [each for each in declared if _TESTS.search(each) and _artifact(each) in modules]


def _artifact(xml: str) -> str:
    return _value("artifactId", xml)


def _value(tag: str, xml: str) -> str:
    return found[1] if (found := re.search(rf"<{tag}>\s*([^<\s]+)", xml)) else ""


def _without(tag: str, xml: str) -> str:
    return re.sub(rf"<!--.*?-->|<{tag}>.*?</{tag}>", "", xml, flags=re.DOTALL)


def _source_set(given: dict[str, str], is_test: bool) -> SourceSet:
    def first(*names: str) -> str:
        return next(filter(None, map(given.get, names)), "")

    def listed(*names: str) -> list[str]:
        return [*filter(None, first(*names).strip("[]").split(", "))]

    module, own = first("basedir"), listed("compileSourceRoots")
    target = Path(first("buildDirectory") or f"{module}/target")
    generated = subfolders(target, f"generated-{'test-' * is_test}sources/*")
    classpath = listed("testPath" if is_test else "compilePath", "classpathElements")
    versions = ("testRelease", "release", "testSource") if is_test else ("release",)
    return SourceSet(
        sources=[*own, *(f"{os.path.dirname(each)}/kotlin" for each in own[:1]), *generated],
        module=module,
        classpath=classpath,
        outputs=[first("outputDirectory")],
        excludes=listed("testExcludes" if is_test else "excludes"),
        release=first(*versions, "source"),
        limits_library=bool(first("testRelease" if is_test else "", "release")),
        processors=listed("annotationProcessorPaths") or classpath,
        settings=" ".join([first("compilerArgs"), *_plugins(_inherited(module))]),
    )


def _add_test_jars(sets: list[SourceSet], modules: dict[str, str]) -> None:
    """Extends the classpaths by the other modules' tests, which Maven was not shown."""
    mains = {each.module: each for each in reversed(sets)}
    declared = {folder: _test_jars(folder, modules) for folder in mains}
    handed_on = [(mains[f], jar) for f in mains for jar, scope in declared[f] if scope == "compile"]
    for own in sets:
        hidden = ("test", "runtime") if own is mains[own.module] else ()
        wanted = {jar for jar, scope in declared[own.module] if scope not in hidden}
        seen = {own.module}
        while new := (wanted | {jar for main, jar in handed_on if own.needs(main)}) - seen:
            seen |= new
            # An inactive profile's dependency may lead back here.
            for part in (each for each in sets if each.module in new and not each.needs(own)):
                own.classpath.extend([*part.outputs, *mains[part.module].classpath])


def _test_jars(module: str, modules: dict[str, str]) -> list[tuple[str, str]]:
    """The folder of each module whose tests this one depends on, with the dependency's scope."""
    declared = _on_tests_of(modules, _without("dependencyManagement", _inherited(module)))
    return [(modules[_artifact(each)], _value("scope", each) or "compile") for each in declared]


def _inherited(module: str) -> str:
    """The text of a module's pom, and of those in the folders above it."""
    folders = module, *Path(module).parents
    return "".join(read_if_possible(str(each), "pom.xml") or "" for each in folders)


def _plugins(pom: str) -> list[str]:
    plugins = " ".join(re.findall(r"<plugin>.*?</plugin>", pom, re.DOTALL))
    return re.findall(r"<(?:artifactId|goal|phase|plugin)>([\w.-]+)<", plugins)
