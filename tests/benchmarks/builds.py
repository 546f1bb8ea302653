"""`lsptape check` against a project's own build, in Java, C++ and PHP.

Usage: python -m tests.benchmarks.builds FOLDER LANGUAGE FILES [BUILD_ARGUMENT...]

FOLDER is a checkout with no uncommitted change, and FILES a pattern for git, such as 'src/*.java'.
The build is `mvn compiler:compile` for `java`, CMake in `build/` for `cpp`, and `php -l` on each
file for `php`. It must pass, so each error that lsptape gives is false, and the exit status is then
1. To show that the silence means something, a line that cannot compile is then added to every tenth
file in turn, and must be found there unless the file is unknown.
"""

import json
import re
import sys
import time
from collections import Counter

from tests.support.agent import Lsptape
from tests.support.checkout import Checkout
from tests.support.jvm import JVM_ENV

PROGRAMS = {"java": ["jdtls", "mvn"], "cpp": ["clangd", "cmake"], "php": ["intelephense", "php"]}
PLANTED = {
    "java": "class Planted { int n = planted; }",
    "cpp": "int planted = ;",
    "php": "function planted( {",
}
MAVEN_COMPILER = "org.apache.maven.plugins:maven-compiler-plugin"
UNKNOWN = re.compile(r"^(\S.*?): unknown: (.*)", re.MULTILINE)


def build(checkout, language, files, arguments):
    commands = {
        "java": [["mvn", "--offline", "--quiet", *arguments, f"{MAVEN_COMPILER}:compile"]],
        "cpp": [
            ["cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *arguments],
            ["cmake", "--build", "build"],
        ],
        "php": [["php", "-l", path] for path in files],
    }
    for command in commands[language]:
        if (done := checkout.run(*command)).returncode:
            sys.exit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def main(folder, language, pattern, *arguments):
    env = JVM_ENV if language == "java" else {}
    with Checkout(folder, [*PROGRAMS[language], "node"], env) as checkout:
        files = checkout.git("ls-files", "--", *pattern.split(",")).splitlines()
        build(checkout, language, files, arguments)
        lsptape = Lsptape(checkout)
        rules = {"check_timeout_ms": 100_000}
        (checkout.scratch / "home/.lsptape/rules.json").write_text(json.dumps(rules))
        try:
            began = time.monotonic()
            batches = (files[n : n + 10] for n in range(0, len(files), 10))
            text = "\n".join(lsptape.run("check", *batch).stdout for batch in batches)
            seconds, unknown = time.monotonic() - began, dict(UNKNOWN.findall(text))
            tried, missed = [path for path in files if path not in unknown][::10], []
            for path in tried:
                checkout.show({path: f"{checkout.original(path)}\n{PLANTED[language]}\n"})
                if not lsptape.rows(lsptape.run("check", path).stdout, "check"):
                    missed.append(path)
        finally:
            lsptape.run("stop")
    false, warnings = lsptape.rows(text, "check"), re.findall(r"^ +Warning .*", text, re.MULTILINE)
    for line in (*false, *warnings, *(f"missed in {path}" for path in missed)):
        print(line)
    for cause, count in Counter(unknown.values()).items():
        print(f"{count} unknown: {cause}")
    print(
        f"{checkout.commit}: {len(files)} files in {seconds:.0f} s, {len(false)} false errors, "
        f"{len(warnings)} warnings, {len(unknown)} unknown; "
        f"{len(tried) - len(missed)} of {len(tried)} planted errors found"
    )
    sys.exit(bool(false or missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
