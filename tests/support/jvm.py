"""The JVM's servers and build tools, which `.ci/install-tools heavy` installs."""

from tests.support.programs import TOOLS

JVM = TOOLS.resolve() / "jvm"
JVM_ENV = {
    "CONDA_PREFIX": str(JVM),
    "JAVA_HOME": str(JVM / "lib/jvm"),
    # Debian's libraries stand in for those that a build would have fetched.
    "MAVEN_OPTS": "-Dmaven.repo.local=/usr/share/maven-repo",
}
# What their launch scripts call.
_UTILITIES = "sh", "dirname", "basename", "uname", "ls", "xargs", "sed", "tr", "echo", "expr", "cat"


def install_jvm(ws, *programs):
    ws.install(*programs, *_UTILITIES, "python3", "readlink")
    ws.env |= JVM_ENV
