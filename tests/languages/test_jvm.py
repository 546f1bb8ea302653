"""Java and Kotlin, on their real servers and build tools. `tests/heavy` runs these."""

import re

import pytest

from tests.languages.helpers import servers
from tests.languages.projects import TYPES, Project
from tests.languages.test_every_language import tell
from tests.live.test_importers import rows
from tests.live.test_sweeps import broken, heard_at_steps
from tests.support.jvm import install_jvm
from tests.support.workspace import wait_until

pytestmark = pytest.mark.heavy

JAVA = Project(
    {
        "src/shop/Tile.java": """\
package shop;

interface Shape {
    int area();
}

public class Tile implements Shape {
    public int area() {
        return measure(2);
    }

    /** The area of a tile. */
    static int measure(int side) {
        return Maths.square(side);
    }
}
""",
        "src/shop/Maths.java": "package shop;\n\nclass Maths {\n"
        "    static int square(int n) {\n        return n * n;\n    }\n}\n",
    },
    ("square(side)", "squar(side)"),
    "Error (14:22)",
    {"": {"symbol": "measure"}, "goToImplementation": {"symbol": "Shape"}, **TYPES},
)
AT_A_CALL = "goToDefinition", "hover"
KOTLIN = Project(
    {
        "src/shop/Shapes.kt": """\
package shop

interface Shape {
    fun area(): Int
}

class Tile : Shape {
    override fun area() = measure(2)
}

/** The area of a tile. */
fun measure(side: Int): Int = square(side)
""",
        "src/shop/Maths.kt": "package shop\n\nfun square(n: Int) = listOf(n).sum() * n\n",
    },
    ("square(side)", "squar(side)"),
    "Error (12:31)",
    {"": {"symbol": "measure"}, **{op: {"line": 8, "symbol": "measure"} for op in AT_A_CALL}},
)
STORIES = {
    "java": (JAVA, "jdtls", ("int n)", "int n, int m)")),
    "kotlin": (KOTLIN, "kotlin-language-server", ("n: Int)", "n: Int, m: Int)")),
}


@pytest.mark.parametrize("name", STORIES)
def test_with_no_configuration(ws, snapshot, name):
    project, server, breaking = STORIES[name]
    install_jvm(ws, server)
    assert tell(ws, project) == snapshot

    user, library = project.files
    text = project.files[library]
    assert broken(heard_at_steps(ws, ws.edit(library, text.replace(*breaking)))) == {user}
    assert broken(heard_at_steps(ws, ws.edit(library, text))) == set()
    assert ws.check(user) == f"{user}: clean"
    ws.write(user, project.files[user].replace("(side);", "(side;").replace("(side)", "(side"))
    assert "Syntax error" in rows(ws.check(user))[0]
    ws.keep(f"language-{name}")

    ws.write(user, project.files[user])
    (ws.root / library).unlink()
    assert rows(ws.check(user))
    ws.write(library, text)
    assert ws.check(user) == f"{user}: clean"


def test_doctor_finds_their_planted_errors(ws):
    install_jvm(ws, "jdtls", "kotlin-language-server")
    assert ws.run("doctor", "java", "kotlin").stdout.count("found the planted error") == 2


def pom(name, body):
    parent = (
        "<parent><groupId>shop</groupId><artifactId>all</artifactId><version>1</version></parent>"
    )
    return f"""<project><modelVersion>4.0.0</modelVersion>{parent * (name != "all")}
<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>{body}</project>"""


def needs(group, name, version, scope="compile"):
    return f"""<dependencies><dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>
<version>{version}</version><scope>{scope}</scope></dependency></dependencies>"""


BUILDS = {
    "mvn": {
        "pom.xml": pom(
            "all",
            """<packaging>pom</packaging>
<modules><module>sums</module><module>app</module><module>late</module></modules>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version>
</plugin></plugins></build>""",
        ),
        "sums/pom.xml": pom("sums", needs("junit", "junit", "4.x", "test")),
        "app/pom.xml": pom("app", needs("shop", "sums", "1")),
        "late/pom.xml": pom("late", needs("example", "unfetched", "1")),
    },
    "gradle": {
        "settings.gradle": "include 'sums', 'app', 'late'\n",
        "build.gradle": "subprojects {\n  apply plugin: 'java'\n  repositories { mavenLocal() }\n"
        "  compileJava.options.release = 11\n}\n",
        "sums/build.gradle": "dependencies { testImplementation "
        "files('/usr/share/java/junit4.jar') }",
        "app/build.gradle": "dependencies { implementation project(':sums') }\n",
        "late/build.gradle": "dependencies { implementation 'example:unfetched:1' }\n",
    },
}
SUMS, APP = "sums/src/main/java/sums/Sums.java", "app/src/main/java/app/App.java"
TEST, LATE = "sums/src/test/java/sums/SumsTest.java", "late/src/main/java/Late.java"
MODULES = {
    SUMS: "package sums;\npublic class Sums { public static void add(int a) {} }\n",
    APP: "package app;\nclass App {\n  { sums.Sums.add(1); }\n  int n = older;\n}\n",
    TEST: "package sums;\nclass SumsTest { @org.junit.Test void adds() {} }\n",
    LATE: "class Late extends example.Unfetched {}\n",
}


def once_started(ws, path):
    is_early = re.compile("still starting|did not answer within").search
    return wait_until(lambda: not is_early(text := ws.check(path)) and text, 200)


@pytest.mark.parametrize("tool", BUILDS)
def test_a_build_gives_each_file_its_classpath_once_it_is_trusted(ws, tool):
    install_jvm(ws, "jdtls", tool)
    ws.seed(BUILDS[tool] | MODULES)
    before = set(ws.root.rglob("*"))
    assert "`lsptape trust`" in once_started(ws, APP)
    assert SUMS in ws.query("goToDefinition", APP, 3, symbol="add")
    assert "lsptape trust" in ws.run("status").stdout

    ws.run("trust")
    assert once_started(ws, TEST) == f"{TEST}: clean"
    assert "unknown: its classpath is unknown until" in (late := ws.check(LATE))
    assert "unfetched" in late
    heard = heard_at_steps(ws, ws.edit(SUMS, MODULES[SUMS].replace("int a", "")))
    assert broken(heard) == {APP}
    assert ["(already there)" in row for row in rows(heard)] == [False, True]
    # Neither the tests' libraries nor a later Java's syntax are the main code's.
    ws.write(SUMS, "package sums;\nclass Sums { org.junit.Test test; }\nrecord Pair() {}\n")
    assert len({row.split(":")[0] for row in rows(ws.check(SUMS))}) == 2
    assert [*servers(ws)] == [("java", ".")]
    assert set(ws.root.rglob("*")) == before
