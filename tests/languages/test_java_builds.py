"""Java in the shapes that real builds have. The expected errors are those that javac 21 gives."""

import os
import re
import zipfile

import pytest

from lsptape.recorder.languages.jvm import tools
from lsptape.recorder.languages.jvm.source_sets import BuildFault
from lsptape.recorder.lsp.spec import Site
from tests.languages.test_jvm import BUILDS, needs, once_started, pom
from tests.live.test_importers import rows
from tests.live.test_sweeps import broken, heard_at_steps
from tests.support.jvm import install_jvm

SUMS, INNER = "sums/src/main/java/sums/Sums.java", "sums/src/main/java/sums/inner/Inner.java"
APP, TEST = "app/src/main/java/app/App.java", "app/src/test/java/app/AppTest.java"
EXPORTS, REQUIRES = (f"{each}/src/main/java/module-info.java" for each in ("sums", "app"))
MODULES = {
    EXPORTS: "module sums { exports sums; }\n",
    REQUIRES: "module app { requires sums; }\n",
    SUMS: "package sums;\r\npublic class Sums { public static void add() {} }\r\n",
    INNER: "package sums.inner;\npublic class Inner {}\n",
    APP: "package app;\nclass App { { sums.Sums.add(); } }\n",
    "sums/src/test/java/sums/Given.java": "package sums;\npublic class Given extends Sums {}\n",
    TEST: "package app;\nclass AppTest extends App { sums.Given given; java.sql.Date day; }\n",
}


def unclean(ws, *paths):
    found = {path: once_started(ws, path) for path in paths}
    return {path: text for path, text in found.items() if text != f"{path}: clean"}


@pytest.mark.heavy
def test_modules_are_held_to_their_descriptors_and_their_release(ws):
    install_jvm(ws, "jdtls", "mvn")
    tests = needs("shop", "sums", "1", "test").replace("<scope>", "<type>test-jar</type><scope>")
    both = (needs("shop", "sums", "1") + tests).replace("</dependencies><dependencies>", "")
    ws.seed(BUILDS["mvn"] | MODULES | {"app/pom.xml": pom("app", both)})
    ws.run("trust")
    assert unclean(ws, *MODULES) == {}

    for body in "sums.inner.Inner a;", "java.sql.Date a;":
        ws.write(APP, f"package app;\nclass App {{ {body} }}\n")
        assert len(rows(ws.check(APP))) == 1, body
    # The build's release is 11, which has the first and lacks the second.
    for path in APP, TEST:
        ws.write(path, 'package app;\nclass Text { String a = "".strip(), b = a.formatted(); }\n')
        assert ["formatted" in row for row in rows(ws.check(path))] == [True]
        assert "white" in ws.query("hover", path, 2, symbol="strip")
        ws.write(path, MODULES[path])
    # `java.sql` hands on `java.logging`.
    ws.write(REQUIRES, "module app { requires sums; requires java.sql; }\n")
    ws.write(APP, "package app;\nclass App { java.sql.Date a; java.util.logging.Level b; }\n")
    assert unclean(ws, REQUIRES, APP) == {}
    ws.seed({each: MODULES[each] for each in (REQUIRES, APP)})
    assert unclean(ws, APP) == {}
    assert broken(heard_at_steps(ws, ws.edit(EXPORTS, "module sums {}\n"))) == {APP}
    ws.edit(EXPORTS, MODULES[EXPORTS])
    assert unclean(ws, APP) == {}

    moved = INNER.replace("Inner", "Sums")
    ws.ask("announce", SUMS, moved, session="mover")
    (ws.root / SUMS).rename(ws.root / moved)
    ws.write(moved, MODULES[SUMS].replace("sums;", "sums.inner;"))
    ws.ask("edited", SUMS, moved, session="mover")
    heard = heard_at_steps(ws, session="mover")
    assert APP in broken(heard) and "already there" not in heard
    logs = [each.read_text() for each in ws.home.rglob(".metadata/.log")]
    assert logs and "UnknownHostException" not in str(logs)


@pytest.mark.heavy
def test_a_test_jar_is_found_in_any_order_and_through_other_modules(ws):
    install_jvm(ws, "jdtls", "mvn")

    def tests_of(name, scope):
        return needs("shop", name, "1", scope).replace("<scope>", "<type>test-jar</type><scope>")

    modules = {
        "app": tests_of("kit", "test"),
        "user": needs("shop", "kit", "1"),
        "stranger": needs("shop", "app", "1"),
        "kit": tests_of("core", "compile"),
        "core": "",
    }
    listed = "".join(f"<module>{each}</module>" for each in modules)
    parent = re.sub("<module>.*</module>", listed, BUILDS["mvn"]["pom.xml"])
    ws.seed({"pom.xml": parent} | {f"{n}/pom.xml": pom(n, body) for n, body in modules.items()})
    places = "app/src/test", "user/src/main", "kit/src/main", "app/src/main", "stranger/src/test"
    paths = [f"{place}/java/Use{number}.java" for number, place in enumerate(places)]
    ws.seed({path: f"class Use{n} {{ int n = Given.n; }}\n" for n, path in enumerate(paths)})
    ws.seed({(given := "core/src/test/java/Given.java"): "class Given { static int n; }\n"})
    ws.run("trust")
    assert [*unclean(ws, *paths)] == paths[3:]
    assert broken(heard_at_steps(ws, ws.edit(given, "class Given {}\n"))) == {*paths[:3]}


@pytest.mark.heavy
def test_a_byte_order_mark_is_refused_and_shifts_no_edit(ws):
    install_jvm(ws, "jdtls")
    ws.env["LC_ALL"] = "C"
    own, text = "é/Own.java", "class Own { static int one() { return 1; } }\n"
    users = {f"é/{n}.java": f"\ufeffclass {n} {{ int n = Own.one(); }}\n" for n in ("Open", "Shut")}
    ws.seed(users | {own: text})
    [row] = rows(once_started(ws, "é/Open.java"))
    assert "(1:1) [javac]: illegal character: '\\ufeff'" in row
    assert ws.query("findReferences", own, 1, symbol="one").count(".java:1:26: class") == 2
    ws.apply("rename", own, 1, symbol="one", new_name="first")
    assert [*map(ws.read, users)] == [each.replace("one", "first") for each in users.values()]

    text = ws.read(own)
    heard = heard_at_steps(ws, ws.edit(own, f"\ufeff{text}"))
    assert broken(heard) == {own} and "byte order mark" in heard
    ws.edit(own, text)
    assert ws.check(own) == f"{own}: clean"


GENERATING = """def made = tasks.register('made') { outputs.dir layout.buildDirectory.dir('made') }
sourceSets.main.java.srcDir made"""
FILTERING = """sourceSets.main.java { exclude 'old/'; exclude { it.name == 'Draft.java' } }
compileJava { exclude 'Later.java'; source 'extra' }"""


@pytest.mark.heavy
def test_gradles_compile_task_says_what_is_compiled_and_for_which_java(ws):
    install_jvm(ws, "jdtls", "gradle")
    builds = {
        "some": FILTERING,
        "made": GENERATING,
        "flag": "compileJava.options.compilerArgs += ['--release', '11']",
        "chain": "java { toolchain.languageVersion = JavaLanguageVersion.of(8)\n"
        "sourceCompatibility = '1.8' }",
    }
    sources = {
        "some/old/Old": ("class Old { Gone a; }", "excludes it"),
        "some/Draft": ("class Draft { Gone a; }", "excludes it"),
        "some/Later": ("class Later { Gone a; }", "excludes it"),
        "some/Kept": ("class Kept extends Extra {}", "clean"),
        "made/User": ("class User { Version a; }", "that has not run"),
        "flag/Text": ('class Text { String a = "".formatted(); }', "Error (1:28)"),
        "chain/Text": ('class Text { String a = "".strip(); }', "Error (1:28)"),
        "chain/Raw": ("class Raw { sun.misc.Unsafe a; }", "internal classes"),
    }
    files = {f"{name.replace('/', '/src/main/java/', 1)}.java": v for name, v in sources.items()}
    ws.seed({path: text for path, (text, _) in files.items()})
    ws.seed({f"{n}/build.gradle": f"apply plugin: 'java'\n{text}" for n, text in builds.items()})
    ws.seed({"settings.gradle": f"include {str([*builds])[1:-1]}\n"})
    ws.seed({"some/extra/Extra.java": "class Extra {}"})
    ws.run("trust")
    for path, (_, verdict) in files.items():
        assert verdict in once_started(ws, path)


@pytest.mark.heavy
def test_an_included_build_is_read_from_its_sources(ws):
    install_jvm(ws, "jdtls", "gradle")
    sums, app = "lib/sums/src/main/java/sums/Sums.java", "src/main/java/app/App.java"
    ws.seed(
        {
            "settings.gradle": "includeBuild 'lib'\nincludeBuild '.'\n",
            "build.gradle": "apply plugin: 'java'\ndependencies { implementation 'shop:sums' }\n",
            "lib/settings.gradle": "include 'sums'\n",
            "lib/sums/build.gradle": "apply plugin: 'java-library'\ngroup = 'shop'\n",
            sums: MODULES[SUMS],
            app: MODULES[APP],
        }
    )
    before = set(ws.root.rglob("*"))
    ws.run("trust")
    assert unclean(ws, app, sums) == {}
    assert broken(heard_at_steps(ws, ws.edit(sums, MODULES[SUMS].replace("add", "sum")))) == {app}
    assert set(ws.root.rglob("*")) == before


PACKING = """configurations { tests }
artifacts { tests tasks.register('testJar', Jar) {
    archiveClassifier = 'tests'; from sourceSets.test.output
} }"""


@pytest.mark.heavy
def test_gradles_jar_of_tests_is_read_from_its_sources(ws):
    install_jvm(ws, "jdtls", "gradle")
    using = "dependencies { testImplementation project(path: ':core', configuration: 'tests') }"
    builds = {"core": PACKING, "app": using}
    ws.seed({f"{n}/build.gradle": f"apply plugin: 'java'\n{text}" for n, text in builds.items()})
    given = "core/src/test/java/Given.java"
    user, stranger = "app/src/test/java/User.java", "app/src/main/java/Stranger.java"
    ws.seed(
        {
            "settings.gradle": "include 'core', 'app'\n",
            given: "class Given { static int n; }\n",
            user: "class User { int n = Given.n; }\n",
            stranger: "class Stranger { int n = Given.n; }\n",
        }
    )
    ws.run("trust")
    assert [*unclean(ws, user, stranger)] == [stranger]
    assert broken(heard_at_steps(ws, ws.edit(given, "class Given {}\n"))) == {user}


@pytest.mark.heavy
def test_what_jdtls_cannot_see_makes_no_error(ws):
    install_jvm(ws, "jdtls", "gradle")
    with zipfile.ZipFile(ws.home / "maker.jar", "w") as jar:
        jar.writestr("META-INF/services/javax.annotation.processing.Processor", "Maker\n")
    lombok = "files('/usr/share/java/lombok.jar')"
    builds = {
        "beans": f"dependencies {{ compileOnly {lombok}; annotationProcessor {lombok} }}",
        "app": "dependencies { implementation project(':beans') }",
        "made": f"dependencies {{ annotationProcessor files('{ws.home}/maker.jar') }}",
        "grammar": "apply plugin: 'antlr'\nconfigurations.antlr.dependencies.add("
        "dependencies.create(files()))",
        "mixed": "",
        "inner": "compileJava.options.compilerArgs += "
        "['--add-exports', 'java.base/sun.nio.ch=ALL-UNNAMED']",
        "plain": "apply plugin: 'java-test-fixtures'",
    }
    sources = {
        "beans/Bean": "@lombok.Getter public class Bean { int size; }",
        "app/App": "class App { int n = new Bean().getSize(); }",
        "made/Tile": "class Tile { Object o = new AutoValue_Tile(); }",
        "grammar/Reader": "class Reader { SumParser parser; }",
        "mixed/Shop": "class Shop extends Base { int n = size(); }",
        "inner/Raw": "class Raw { sun.nio.ch.DirectBuffer buffer; }",
        "plain/Plain": "class Plain { Fixture fixture; }",
    }
    paths = {name: f"{name.replace('/', '/src/main/java/')}.java" for name in sources}
    ws.seed({paths[name]: text for name, text in sources.items()})
    ws.seed({f"{name}/build.gradle": text for name, text in builds.items()})
    ws.seed(
        {
            ".gitignore": "build\n",
            "settings.gradle": f"include {str([*builds])[1:-1]}\n",
            "build.gradle": "subprojects { apply plugin: 'java' }\n",
            "buildSrc/src/main/java/Versions.java": "public class Versions {}",
            "grammar/src/main/antlr/Sum.g4": "grammar Sum;",
            "mixed/src/main/kotlin/Models.kt": "open class Base { fun size() = 1 }",
            "plain/src/testFixtures/java/Fixture.java": "public class Fixture {}",
            (test := "plain/src/test/java/PlainTest.java"): "class PlainTest { Fixture f; }",
        }
    )
    before = set(ws.root.rglob("*"))
    ws.run("trust")
    found = unclean(ws, *paths.values(), test)
    assert set(ws.root.rglob("*")) == before
    assert len(rows(found.pop(paths["plain/Plain"]))) == 1
    causes = ["Lombok", "that has not run", "yet to generate", "Models.kt", "--add-exports"]
    assert len(found) == len(causes), found
    assert all("unknown: " in a and b in a for a, b in zip(found.values(), causes, strict=True))

    tile, reader = paths["made/Tile"], paths["grammar/Reader"]
    ws.write("made/build/classes/java/main/Tile.class", "")
    assert "AutoValue_Tile, which" in once_started(ws, tile)
    ws.write(tile, "class Tile { int n = misspelt; }")
    assert len(rows(ws.check(tile))) == 1

    ws.write("grammar/build/generated-src/antlr/main/SumParser.java", "class SumParser {}")
    assert unclean(ws, reader) == {}
    ws.write(reader, "class Reader { int n = new SumParser().total(); }")
    assert len(rows(ws.check(reader))) == 1
    os.utime(ws.root / "grammar/src/main/antlr/Sum.g4")
    ws.write(reader, "class Reader { int n = new SumParser().rule(); }")
    assert "yet to generate" in ws.check(reader)


@pytest.mark.parametrize(
    ("program", "archive", "unpacked"),
    [
        ("gradle", "gradle-8.14-bin", "gradle-8.14-bin/0abc/gradle-8.14"),
        ("gradle", "gradle-9.0-rc-1-all", "gradle-9.0-rc-1-all/0abc/gradle-9.0-rc-1"),
        ("mvn", "apache-maven-3.9.9-bin", "apache-maven-3.9.9/0abc"),
    ],
)
def test_a_wrapper_names_the_tool_and_is_never_run(tmp_path, program, archive, unpacked):
    url = f"\ufeffdistributionUrl=https\\://example.invalid/{archive}.zip\r\nother=1\r\n"
    (tmp_path / "wrapper.properties").write_text(url)
    site = Site(str(tmp_path), str(tmp_path), "", env={"PATH": f".:{tmp_path}/path/bin"})

    def find():
        return tools.find(site, program, "wrapper.properties", tmp_path / "store")

    with pytest.raises(BuildFault, match="no wrapper has fetched it"):
        find()
    for folder in "path", f"store/{unpacked}":
        (file := tmp_path / folder / "bin" / program).parent.mkdir(parents=True)
        file.touch(0o755)
        assert find() == str(file)
