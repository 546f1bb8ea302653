"""Writes source sets as Eclipse projects, which only link to their sources."""

import os
import shutil
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from ...workspace.paths import holds
from ..jvm.source_sets import SourceSet

# Where Eclipse's compiler would refuse what javac accepts.
_LIKE_JAVAC = {
    "compiler.problem.forbiddenReference": "ignore",
    "compiler.ignoreUnnamedModuleForSplitPackage": "enabled",
    "circularClasspath": "warning",
    "incompleteClasspath": "warning",
}


def write_projects(sets: list[SourceSet], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    named = {f"set{number}": each for number, each in enumerate(sets) if each.sources}
    for name, own in named.items():
        (folder / name / ".settings").mkdir(parents=True)
        ElementTree(_description(name, own)).write(folder / name / ".project", "utf-8")
        ElementTree(_classpath(own, named)).write(folder / name / ".classpath", "utf-8")
        options = (f"org.eclipse.jdt.core.{k}={v}\n" for k, v in _options(own).items())
        (folder / name / ".settings/org.eclipse.jdt.core.prefs").write_text("".join(options))
    folder.mkdir(exist_ok=True)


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


def _classpath(own: SourceSet, named: dict[str, SourceSet]) -> Element:
    classpath = Element("classpath")

    def add(kind: str, path: str, **more: str) -> None:
        SubElement(classpath, "classpathentry", more, kind=kind, path=path)

    roots = [root for each in named.values() for root in each.sources]
    for number, root in enumerate(own.sources):
        inner = (f"{os.path.relpath(r, root)}/" for r in roots if r != root and holds(root, r))
        add("src", f"src{number}", excluding="|".join(["module-info.java", *inner, *own.excludes]))
    add("con", "org.eclipse.jdt.launching.JRE_CONTAINER")
    for name, other in named.items():
        if own.needs(other):
            add("src", f"/{name}")
    built = {output for each in named.values() for output in each.outputs}
    for entry in dict.fromkeys(own.classpath):
        if entry not in built and os.path.exists(entry):
            add("lib", entry)
    add("output", "classes")
    return classpath


def _options(own: SourceSet) -> dict[str, str]:
    options = dict(_LIKE_JAVAC)
    if (major := own.release.removeprefix("1.")).isdecimal():
        version = major if int(major) > 8 else "1.8"  # Eclipse knows none older.
        levels = "compiler.source", "compiler.compliance", "compiler.codegen.targetPlatform"
        options |= dict.fromkeys(levels, version)
    if "--enable-preview" in own.settings:
        options["compiler.problem.enablePreviewFeatures"] = "enabled"
    return options
