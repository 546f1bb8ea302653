"""Writes source sets as Eclipse projects, which only link to their sources."""

import os
import shutil
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from ....replay.model.paths import holds
from ..jvm.source_sets import DESCRIPTOR, SourceSet
from ..jvm.tools import Jdk
from .releases import write_library

# Where Eclipse's compiler would refuse what javac accepts.
_LIKE_JAVAC = {
    "compiler.problem.forbiddenReference": "ignore",
    "compiler.ignoreUnnamedModuleForSplitPackage": "enabled",
    "circularClasspath": "warning",
    "incompleteClasspath": "warning",
}


def is_module(own: SourceSet, sets: Iterable[SourceSet]) -> bool:
    """Whether it is compiled as a Java module, which takes that all that it needs are ones too.

    Tests with a descriptor are patched into the module that they test.
    """
    needed = filter(own.needs, sets)
    return bool(own.descriptor) and all(e.descriptor and e.module != own.module for e in needed)


def write_projects(sets: list[SourceSet], folder: Path, jdk: Jdk) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    library_of = cache(partial(write_library, jdk.home, folder=folder))
    named = {f"set{number}": each for number, each in enumerate(sets) if each.sources}
    for name, own in named.items():
        (folder / name / ".settings").mkdir(parents=True)
        ElementTree(_description(name, own)).write(folder / name / ".project", "utf-8")
        is_limited = own.limits_library and own.java_version < jdk.version
        library = library_of(own.java_version, is_module(own, named.values())) if is_limited else []
        ElementTree(_classpath(own, named, library, jdk)).write(
            folder / name / ".classpath", "utf-8"
        )
        options = (f"org.eclipse.jdt.core.{k}={v}\n" for k, v in _options(own).items())
        (folder / name / ".settings/org.eclipse.jdt.core.prefs").write_text("".join(options))


def _description(name: str, own: SourceSet) -> Element:
    project = Element("projectDescription")
    SubElement(project, "name").text = name
    SubElement(SubElement(project, "natures"), "nature").text = "org.eclipse.jdt.core.javanature"
    links = SubElement(project, "linkedResources")
    for number, root in enumerate(own.sources):
        link = SubElement(links, "link")
        for tag, text in (("name", f"src{number}"), ("type", "2"), ("location", root)):
            SubElement(link, tag).text = text
    return project


def _classpath(
    own: SourceSet, named: dict[str, SourceSet], library: list[Path], jdk: Jdk
) -> Element:
    """The jars of a `library`, if it has any, stand for the JDK's own."""
    classpath, is_modular = Element("classpath"), is_module(own, named.values())
    left_out = [*own.excludes, *([] if is_modular else [DESCRIPTOR])]

    def add(kind: str, path: str, **more: str) -> Element:
        return SubElement(classpath, "classpathentry", more, kind=kind, path=path)

    def require(kind: str, path: str, **more: str) -> None:
        attributes = SubElement(add(kind, path, **more), "attributes")
        SubElement(attributes, "attribute", name="module", value=str(is_modular).lower())

    roots = [root for each in named.values() for root in each.sources]
    for number, root in enumerate(own.sources):
        inner = (f"{os.path.relpath(r, root)}/" for r in roots if r != root and holds(root, r))
        add("src", f"src{number}", excluding="|".join([*inner, *left_out]))
    for jar in library:
        require("lib", str(jar), sourcepath=f"{jdk.home}/lib/src.zip")
    if not library:
        add("con", "org.eclipse.jdt.launching.JRE_CONTAINER")
    for name, other in named.items():
        if own.needs(other):
            require("src", f"/{name}")
    built = {output for each in named.values() for output in each.outputs}
    for entry in dict.fromkeys(own.classpath):
        if entry not in built and os.path.exists(entry):
            require("lib", entry)
    add("output", "classes")
    return classpath


def _options(own: SourceSet) -> dict[str, str]:
    options = dict(_LIKE_JAVAC)
    if own.java_version:
        version = str(own.java_version) if own.java_version > 8 else "1.8"  # It knows none older.
        levels = "compiler.source", "compiler.compliance", "compiler.codegen.targetPlatform"
        options |= dict.fromkeys(levels, version)
    if "--enable-preview" in own.settings:
        options["compiler.problem.enablePreviewFeatures"] = "enabled"
    return options
