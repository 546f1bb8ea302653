"""Kotlin's verdicts are its compiler's. The expected errors are those that kotlinc 2.3 gives."""

import re
import zipfile

import pytest

from lsptape.recorder.languages.jvm.source_sets import SourceSet
from lsptape.recorder.languages.kotlin import toolchain
from tests.languages.test_jvm import BUILDS, once_started
from tests.live.test_importers import rows
from tests.live.test_sweeps import broken, heard_at_steps
from tests.support.jvm import JVM, install_jvm

SMART_CASTS = """\
fun size(x: Any): Int {
    val isText = x is String
    return if (isText) x.length else 0
}
fun count(x: Any): Int = if (x is StringBuilder || x is String) x.length else 0
"""
SUMS, APP = "sums/src/main/kotlin/sums/Sums.kt", "app/src/main/kotlin/app/build/App.kt"
TEST, UNITS = "sums/src/test/kotlin/SumsTest.kt", "sums/src/main/java/sums/Units.java"
MODULES = {
    SUMS: "\ufeffpackage sums\r\nfun add(a: Int) = a + Units.one()\r\ninternal fun own() = 1\r\n",
    UNITS: "package sums;\npublic class Units { public static int one() { return 1; } }\n",
    APP: "package app\nval two = sums.add(sums.Units.one())\nclass Same\n",
    TEST: "package app\nclass Same { @org.junit.Test fun adds() { sums.add(sums.own()) } }\n",
}


def codes(answer):
    return [row.split("[kotlin] ")[1].split(":")[0] for row in rows(answer)]


@pytest.mark.heavy
def test_kotlin_2_is_judged_as_kotlin_2(ws):
    install_jvm(ws, "kotlin-language-server")
    ws.seed({"a.kt": SMART_CASTS})
    assert once_started(ws, "a.kt") == "a.kt: clean"
    ws.write("a.kt", f'{SMART_CASTS}fun one( = 1\n/* é😀 */ val n = nope\nval m: Int = "2"\n')
    found = ws.check("a.kt")
    assert codes(found) == ["SYNTAX", "UNRESOLVED_REFERENCE", "INITIALIZER_TYPE_MISMATCH"]
    assert "Error (7:18)" in found

    ws.edit("b.kt", "fun fresh() = 1\n")
    ws.edit("a.kt", "val n = fresh()\n")
    assert ws.check("a.kt") == "a.kt: clean"
    assert ws.query("goToDefinition", "a.kt", 1, symbol="fresh").startswith("b.kt:1:5")


@pytest.mark.heavy
def test_any_folder_and_file_name_in_any_locale(ws):
    install_jvm(ws, "kotlin-language-server", "mvn")
    ws.env["LC_ALL"] = "C"
    project = "prój c++ [1] 50% #2"
    user, library = (f"{project}/sums/src/main/kotlin/{name}" for name in ("Usé.kt", "One+.kt"))
    ws.seed({f"{project}/{path}": text for path, text in BUILDS["mvn"].items()})
    ws.seed({user: "val n: String = one()\n", library: "fun one() = 1\n"})
    ws.run("trust")
    assert codes(once_started(ws, user)) == ["INITIALIZER_TYPE_MISMATCH", "TYPE_MISMATCH"]
    assert ws.query("goToDefinition", user, 1, symbol="one").startswith(f"{library}:1:5")
    assert f"{user}:1:17" in ws.query("findReferences", library, 1, symbol="one")
    ws.edit(library, '\nfun one() = "1"\n')
    assert ws.check(user) == f"{user}: clean"
    assert ws.query("goToDefinition", user, 1, symbol="one").startswith(f"{library}:2:5")


@pytest.mark.heavy
def test_a_search_finds_unchanged_users_after_each_change(ws):
    def users():
        answer = ws.query("findReferences", "one.kt", symbol="one")
        return set(re.findall(r"^(\w+)\.kt:", answer, re.MULTILINE)) - {"one"}

    install_jvm(ws, "kotlin-language-server")
    ws.seed({"one.kt": "fun one() = 1\n", "a.kt": "val a = one()\n", "b.kt": "val b = one()\n"})
    assert once_started(ws, "a.kt") == "a.kt: clean"
    assert users() == {"a", "b"}
    ws.edit("one.kt", "\nfun one() = 2\n")
    assert users() == {"a", "b"}
    ws.write("c.kt", "val c = one()\n")
    (ws.root / "b.kt").unlink()
    assert users() == {"a", "c"}
    ws.write("one.kt", "fun one() = 3\n")
    renamed = ws.query("rename", "a.kt", 1, symbol="one", new_name="uno")
    assert all(f"{name}.kt" in renamed for name in ("one", "a", "c")), renamed


@pytest.mark.heavy
def test_each_module_is_compiled_against_those_that_it_needs(ws):
    install_jvm(ws, "kotlin-language-server", "mvn")
    ws.seed(BUILDS["mvn"] | MODULES)
    before = set(ws.root.rglob("*"))
    assert "`lsptape trust`" in once_started(ws, APP)
    ws.run("trust")
    assert [once_started(ws, each) for each in (SUMS, APP, TEST)] == [
        f"{each}: clean" for each in (SUMS, APP, TEST)
    ]
    assert "@interface Test" in ws.query("goToDefinition", TEST, 2, symbol="Test")
    heard = heard_at_steps(ws, ws.edit(SUMS, MODULES[SUMS].replace("a: Int", "a: Int, b: Int")))
    assert broken(heard) == {APP, TEST} and "already there" not in heard

    ws.write(SUMS, f"{MODULES[SUMS]}val back = app.two\n")
    assert codes(ws.check(SUMS)) == ["UNRESOLVED_REFERENCE"]
    assert ws.check(APP) == f"{APP}: clean"
    ws.seed({SUMS: MODULES[SUMS], APP: "val one = sums.own()\n"})
    assert codes(ws.check(APP)) == ["INVISIBLE_REFERENCE"]
    ws.write(UNITS, MODULES[UNITS].replace("one", "two"))
    assert codes(ws.check(SUMS)) == ["UNRESOLVED_REFERENCE"]
    assert set(ws.root.rglob("*")) == before


@pytest.mark.heavy
def test_the_compiler_that_the_build_has_fetched_judges(ws):
    """Gradle's own Kotlin is laid out as its cache would have it."""
    install_jvm(ws, "kotlin-language-server", "gradle")
    cache, jars = ws.home / "files-2.1/org.jetbrains.kotlin", {}
    for part in "kotlin-stdlib", "kotlin-compiler-embeddable", "kotlin-daemon-embeddable":
        [jar] = JVM.glob(f"share/gradle-*/lib/{part}-2*.jar")
        jars[part] = cache / part / jar.stem.rpartition("-")[2] / "0abc" / jar.name
        jars[part].parent.mkdir(parents=True)
        jars[part].write_bytes(jar.read_bytes())
    build = f"plugins {{ id 'java' }}\ndependencies {{ api files('{jars['kotlin-stdlib']}') }}\n"
    guard = "fun f(x: Any) = when (x) {\n    is Int if x > 0 -> 1\n    else -> 0\n}\n"  # 2.2
    ws.seed({"build.gradle": build.replace("'java'", "'java-library'")})
    ws.seed({(path := "src/main/java/a.kt"): guard})
    ws.run("trust")
    assert once_started(ws, path) == f"{path}: clean"
    ws.write(path, f"{guard}val n = nope\n")
    assert codes(ws.check(path)) == ["UNRESOLVED_REFERENCE"]

    jars["kotlin-compiler-embeddable"].unlink()
    ws.run("reload")
    assert "unknown: " in (found := once_started(ws, path)) and "may be false: line 2" in found


@pytest.mark.parametrize(
    ("wanted", "judge", "flags"),
    [
        ("1.8.22", "kotlinc", ["-language-version", "1.9"]),
        ("2.2.0", "kotlinc", ["-language-version", "2.2"]),
        ("2.2.10", "repository", []),
        ("2.10.0", "kotlinc", ["-Xskip-metadata-version-check"]),
    ],
)
def test_the_closest_compiler_is_taken(tmp_path, wanted, judge, flags):
    group = "repository/org/jetbrains/kotlin"
    compilers = {
        "server/lib/kotlin-compiler-2.1.0.jar": "2.1.0",
        "kotlinc/libexec/lib/kotlin-compiler.jar": "2.3.20",
        f"{group}/kotlin-compiler/2.2.10/kotlin-compiler-2.2.10.jar": "2.2.10",
    }
    for path, version in compilers.items():
        (tmp_path / path).parent.mkdir(parents=True)
        with zipfile.ZipFile(tmp_path / path, "w") as jar:
            jar.writestr("META-INF/compiler.version", version)
    (tmp_path / "kotlinc/bin").mkdir()
    (tmp_path / "kotlinc/bin/kotlinc").touch(0o755)
    library = f"{tmp_path}/{group}/kotlin-stdlib/{wanted}/kotlin-stdlib-{wanted}.jar"
    sets, env = [SourceSet([], [library], module="/")], {"PATH": f"{tmp_path}/kotlinc/bin"}

    found = toolchain.find(sets, f"{tmp_path}/server/bin/kotlin-language-server", env)
    assert found.jars[0].startswith(f"{tmp_path}/{judge}/") and found.flags == flags
    assert bool(found.shortfall) == (wanted == "2.10.0")
