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
}
// The folders of the classes that reach a compiler in a project's other jars, such as its tests'.
def packedFor = { compiler ->
    def makers = compiler.classpath.buildDependencies.getDependencies(compiler)
    makers.findAll { it instanceof Jar && it.name != 'jar' }.collectMany { jar ->
        def inputs = jar.taskDependencies.getDependencies(jar)*.path
        def sets = jar.project.extensions.findByName('sourceSets')?.toList() ?: []
        sets.findAll { jar.project.tasks[it.classesTaskName].path in inputs }
            .collectMany { it.output.classesDirs.files }
    }
}
rootProject { root ->
    task('lsptapeProjects').dependsOn { root.allprojects*.tasks*.getByName('lsptapeSourceSets') }
    task('lsptapeBuilds').dependsOn('lsptapeProjects').dependsOn {
        root.gradle.includedBuilds*.task(':lsptapeProjects')
    }
}
allprojects { project ->
    task('lsptapeSourceSets').doLast {
        project.extensions.findByName('sourceSets')?.each { set ->
            def compiler = project.tasks.findByName(set.compileJavaTaskName)
            def jar = project.tasks.findByName(set.jarTaskName)
            def sources = set.java.srcDirs + (set.extensions.findByName('kotlin')?.srcDirs ?: [])
            def generates = sources.any { it.toPath().startsWith(project.buildDir.toPath()) } ||
                set.java.buildDependencies.getDependencies(null)
            sources += compiler.options.generatedSourceOutputDirectory.asFile.get()
            // The task can add folders, and filter by code, which no pattern shows.
            def compiled = [] as Set, excludes = set.java.excludes + compiler.excludes
            compiler.source.visit { each ->
                if (each.directory) return
                compiled << each.path
                def root = each.file
                each.relativePath.segments.each { root = root.parentFile }
                sources << root
            }
            sources.each { root ->
                project.fileTree(root).include('**/*.java').exclude(excludes).visit { each ->
                    if (!each.directory && !compiled.contains(each.path)) excludes << each.path
                }
            }
            def flags = compiler.options.compilerArgs.join(' ')
            def release = compiler.options.release.getOrNull() ?:
                flags.find(/--release[ =]([0-9]+)/) { it[1] }
            def level = "${release ?: compiler.sourceCompatibility}"
            def jdk = project.java.toolchain.languageVersion.getOrNull()
            def row = [
                sources: sources*.path,
                module: project.projectDir.path,
                outputs: (set.output.classesDirs.files + (jar?.outputs?.files?.files ?: []))*.path,
                excludes: excludes.collect { it.endsWith('/') ? it + '**' : it },
                release: level,
                limits_library: release != null || "$jdk" == level - '1.',
                settings: ([flags] + project.plugins*.class*.name.findAll {
                    !it.startsWith('org.gradle') || it.contains('antlr')
                } + (generates ? ['generated-sources'] : [])).join(' '),
            ]
            try {
                row.classpath = (compiler.classpath.files + packedFor(compiler))*.path
                row.processors = compiler.options.annotationProcessorPath?.files*.path ?: []
            } catch (Exception error) {
                row.fault = (error.cause ?: error).message
            }
            def kind = project.gradle.parent == null ? 'own' : 'included'
            println "lsptape $kind " + groovy.json.JsonOutput.toJson(row)
        }
    }
}
"""
_QUIET_AND_OFFLINE = (
    "--offline", "--no-daemon", "--no-parallel", "--quiet", "--continue", "--console=plain",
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
    command = [program, *_QUIET_AND_OFFLINE, *places, "-I", str(script), ":lsptapeBuilds"]
    output = await tools.output_of(command, site.project, site)
    found, included = _sets_in(output, "own"), _sets_in(output, "included")
    for each in found:  # The other sets of included builds are mostly plugins.
        found += [other for other in included if each.needs(other) and other not in found]
    faults = {root: each.fault for each in found if each.fault for root in each.sources}
    if failure := re.search(r"\* What went wrong:\n(.*?)(?:\n\n|\Z)", output, re.DOTALL):
        faults[site.project] = failure[1]
    sound = [replace(each, sources=[*dict.fromkeys(each.sources)]) for each in found]
    return [each for each in sound if not each.fault], faults


def _sets_in(output: str, kind: str) -> list[SourceSet]:
    rows = re.findall(rf"^lsptape {kind} (\{{.*\}})", output, re.MULTILINE)
    return [msgspec.json.decode(row, type=SourceSet) for row in rows]
