"""Gradle's source sets, which a task from an init script prints."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...lsp.spec import Site
from . import tools
from .source_sets import SourceSet

_SCRIPT = """
def scratch = System.getProperty('lsptape.scratch')
if (gradle.parent != null) {  // buildSrc and its like are built before any task runs.
    allprojects { buildDir = new File(scratch, 'build/' + projectDir.path.hashCode()) }
} else allprojects { project ->
    task('lsptapeSourceSets').doLast {
        project.extensions.findByName('sourceSets')?.each { set ->
            def compiler = project.tasks.findByName(set.compileJavaTaskName)
            def jar = project.tasks.findByName(set.jarTaskName)
            def sources = set.java.srcDirs + (set.extensions.findByName('kotlin')?.srcDirs ?: [])
            sources += compiler.options.generatedSourceOutputDirectory.asFile.get()
            def row = [
                sources: sources*.path,
                module: project.projectDir.path,
                outputs: (set.output.classesDirs.files + (jar?.outputs?.files?.files ?: []))*.path,
                excludes: set.java.excludes as List,
                release: "${compiler.options.release.getOrNull() ?: compiler.sourceCompatibility}",
                limits_library: compiler.options.release.isPresent(),
                settings: (compiler.options.compilerArgs + project.plugins*.class*.name.findAll {
                    !it.startsWith('org.gradle') || it.contains('antlr')
                }).join(' '),
            ]
            try {
                row.classpath = compiler.classpath.files*.path
                row.processors = compiler.options.annotationProcessorPath?.files*.path ?: []
            } catch (Exception error) {
                row.fault = (error.cause ?: error).message
            }
            println 'lsptape ' + groovy.json.JsonOutput.toJson(row)
        }
    }
}
"""
_QUIET_AND_OFFLINE = (
    "--offline", "--no-daemon", "--quiet", "--continue", "--console=plain",
    "-Dorg.gradle.configuration-cache=false", "-Dorg.gradle.unsafe.isolated-projects=false",
    "-Dorg.gradle.problems.report=false", "-Porg.gradle.java.installations.auto-download=false",
)  # fmt: skip


async def source_sets(site: Site) -> tuple[list[SourceSet], dict[str, str]]:
    """The sets whose dependencies are at hand, and Gradle's words on the rest, by their folders."""
    home = site.env.get("GRADLE_USER_HOME") or f"{site.env.get('HOME', '')}/.gradle"
    wrapper = "gradle/wrapper/gradle-wrapper.properties"
    program = tools.find(site, "gradle", wrapper, Path(home, "wrapper/dists"))
    (script := Path(site.scratch, "source-sets.gradle")).write_text(_SCRIPT)
    places = (
        f"--project-cache-dir={site.scratch}/gradle",
        f"-Pkotlin.project.persistent.dir={site.scratch}/kotlin",
        f"-Dlsptape.scratch={site.scratch}",
    )
    command = [program, *_QUIET_AND_OFFLINE, *places, "-I", str(script), "lsptapeSourceSets"]
    output = await tools.output_of(command, site.project, site)
    rows = re.findall(r"^lsptape (\{.*\})", output, re.MULTILINE)
    found = [msgspec.json.decode(row, type=SourceSet) for row in rows]
    faults = {root: each.fault for each in found if each.fault for root in each.sources}
    if failure := re.search(r"\* What went wrong:\n(.*?)(?:\n\n|\Z)", output, re.DOTALL):
        faults[site.project] = failure[1]
    sound = [replace(each, sources=[*dict.fromkeys(each.sources)]) for each in found]
    return [each for each in sound if not each.fault], faults
