"""Maven's source sets, from what its compiler plugin is given in a copy that has no sources."""

import asyncio
import os
import re
import shutil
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
_PARAMETER = re.compile(r"^\[DEBUG\] +\([fs]\) (\w+) = (.*)", re.MULTILINE)


async def source_sets(site: Site) -> tuple[list[SourceSet], str]:
    """The sets whose dependencies are at hand, and Maven's words on the first that lacks some."""
    store = Path(site.env.get("HOME", "/"), ".m2/wrapper/dists")
    program = tools.find(site, "mvn", ".mvn/wrapper/maven-wrapper.properties", store)
    copy = f"{site.scratch}/poms"
    await asyncio.to_thread(_copy_poms, site.workspace, copy)
    command = [program, "--offline", "--batch-mode", "--fail-never", "-X", "-T1", *_GOALS]
    output = await tools.output_of(command, copy + site.project.removeprefix(site.workspace), site)
    output = output.replace(copy, site.workspace)
    found = [
        _source_set(dict(_PARAMETER.findall(parameters)), goal == "testCompile")
        for goal, parameters in _CONFIGURATION.findall(output)
    ]
    complaint = re.search(r"^\[(?:ERROR|FATAL)\] (?:\[ERROR\] )?(\S.*)", output, re.MULTILINE)
    return found, complaint[1] if complaint else "" if found else output[-300:]


def lists_module(parent: str, module: str) -> bool:
    listed = re.findall(r"<module>\s*(.*?)\s*</module>", read_if_possible(parent, "pom.xml") or "")
    places = (os.path.normpath(f"{parent}/{each.removesuffix('pom.xml')}") for each in listed)
    return module in places


def _copy_poms(workspace: str, copy: str) -> None:
    shutil.rmtree(copy, ignore_errors=True)
    for folder, folders, names in os.walk(workspace):
        has_pom = "pom.xml" in names
        left_out = {*NEVER_WATCHED, ".lsptape", *(("src", "target") if has_pom else ())}
        folders[:] = [each for each in folders if each not in left_out]
        place = Path(copy + folder.removeprefix(workspace))
        if has_pom:  # Else the modules that need this one would look for it in a repository.
            (place / "target/classes").mkdir(parents=True)
        for name in names:
            if name == "pom.xml" or name.endswith(".jar") or place.name == ".mvn":
                place.mkdir(parents=True, exist_ok=True)
                (os.symlink if name.endswith(".jar") else shutil.copy)(
                    f"{folder}/{name}", place / name
                )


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
    # Reading the pom's parents too costs little, and shows the plugins that it inherits.
    poms = (read_if_possible(str(each), "pom.xml") for each in (module, *Path(module).parents))
    return SourceSet(
        sources=[*own, *(f"{os.path.dirname(each)}/kotlin" for each in own[:1]), *generated],
        classpath=classpath,
        outputs=[first("outputDirectory")],
        excludes=listed("testExcludes" if is_test else "excludes"),
        release=first(*versions, "source"),
        processors=listed("annotationProcessorPaths") or classpath,
        settings=" ".join([first("compilerArgs"), *_plugins("".join(filter(None, poms)))]),
    )


def _plugins(pom: str) -> list[str]:
    plugins = " ".join(re.findall(r"<plugin>.*?</plugin>", pom, re.DOTALL))
    return re.findall(r"<(?:artifactId|goal|phase|plugin)>([\w.-]+)<", plugins)
