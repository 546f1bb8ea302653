"""Compiling a build's source sets as the build does, each against those that it needs."""

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ....replay.model.diagnostic import ERROR
from ....replay.model.events import Json
from ....replay.protocol.positions import without_bom
from ...workspace.sources import read_if_possible
from ...workspace.tree import NEVER_WATCHED
from ..jvm.source_sets import DESCRIPTOR, SourceSet, holder
from ..jvm.tools import find_jdk
from .toolchain import Toolchain

_JVM_OPTIONS = (
    "-Xss8m", "-Xms768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
    "-Dkotlin.environment.keepalive=true",
)  # fmt: skip
_FLAGS = (
    "-no-stdlib", "-no-reflect", "-nowarn", "-Xrender-internal-diagnostic-names",
    "-Xdisable-default-scripting-plugin",  # It would load classes from the classpath.
    "-jvm-target", "21",  # Else it refuses to inline newer bytecode.
)  # fmt: skip
_NAME = re.compile(r"\[([A-Z_\d]+)\] ")


class Build(Struct):
    """What server.py is told. All that is compiled goes in `folder`."""

    sets: list[SourceSet]
    toolchain: Toolchain
    folder: str


class _Unit(NamedTuple):
    """What one run is given: texts by their files, and folders of classes by their sets."""

    texts: dict[str, str]
    libraries: list[str]
    classes: dict[int, "_Unit"]


class _Fault(NamedTuple):
    """`span` has the line and column of its start and of its end, counted from 1 if known."""

    words: str
    file: str
    span: list[int]


class Compiler:
    def __init__(self, build: Build) -> None:
        self._build, self._sets = build, build.sets
        self._worker: subprocess.Popen[bytes] | None = None
        # Each set's latest run, with its errors by file; and the sets for which that is current.
        self._runs: dict[int, tuple[_Unit, dict[str, list[Json]]]] = {}
        self._shown: Mapping[str, str] = {}
        self._current: set[int] = set()

    def diagnostics(self, file: str, shown: Mapping[str, str]) -> list[Json]:
        """`shown` has the open files' texts. It is another object once any file has changed."""
        if shown is not self._shown:
            self._shown, self._current = shown, set()
        found = holder(self._sets, file)
        unit, errors = self._run(self._sets.index(found[0])) if found else (None, {})
        if not (unit and file in unit.texts):
            raise OSError("it lies in no source folder")
        return errors.get(file, [])

    def _run(self, number: int) -> tuple[_Unit, dict[str, list[Json]]]:
        if number not in self._current:
            unit = self._unit(number)
            if number not in self._runs or self._runs[number][0] != unit:
                self._runs.pop(number, None)
                self._runs[number] = unit, self._compile(number, unit)
            self._current.add(number)
        return self._runs[number]

    def _unit(self, number: int) -> _Unit:
        """A needed set gives its classes and its Java. If it has errors, it gives its sources."""
        own, built = self._sets[number], {each for s in self._sets for each in s.outputs}
        unit = _Unit(dict(self._texts(own)), [e for e in own.classpath if e not in built], {})
        for other in (n for n, each in enumerate(self._sets) if own.needs(each)):
            needed, errors = self._run(other)
            unit.texts.update(e for e in needed.texts.items() if errors or e[0].endswith(".java"))
            if errors:
                unit.libraries.extend(needed.libraries)
            unit.classes.update(needed.classes if errors else {other: needed})
        return unit

    def _texts(self, own: SourceSet) -> Iterator[tuple[str, str]]:
        files = set(self._shown)
        for folder, folders, names in (each for root in own.sources for each in os.walk(root)):
            folders[:] = [f for f in folders if f not in NEVER_WATCHED and not f.startswith(".")]
            files.update(f"{folder}/{name}" for name in names if name.endswith((".kt", ".java")))
        for file in sorted(files):
            found = holder(self._sets, file)
            if found and found[0] is own and not file.endswith(DESCRIPTOR):
                text = self._shown[file] if file in self._shown else read_if_possible("/", file)
                if text is not None and not own.leaves_out(os.path.relpath(file, found[1])):
                    yield file, without_bom(text)

    def _compile(self, number: int, unit: _Unit) -> dict[str, list[Json]]:
        folder, module = self._build.folder, self._sets[number].module
        copy, output = f"{folder}/sources", f"{folder}/{number}"
        for each in copy, output:
            shutil.rmtree(each, ignore_errors=True)
            os.makedirs(each)
        if not any(file.endswith(".kt") for file in unit.texts):
            return {}
        for file, text in unit.texts.items():
            os.makedirs(os.path.dirname(copy + file), exist_ok=True)
            Path(copy + file).write_bytes(text.encode())
        classpath = [*(f"{folder}/{each}" for each in unit.classes), *unit.libraries]
        friends = [f"{folder}/{each}" for each in unit.classes if self._sets[each].module == module]
        faults = self._ask(
            *_FLAGS,
            *self._build.toolchain.flags,
            *("-module-name", f"set{number}", "-d", output),
            *("-classpath", os.pathsep.join(filter(os.path.exists, classpath))),
            *([f"-Xfriend-paths={','.join(friends)}"] if friends else []),
            *(copy + file for file in unit.texts),
        )
        return _by_file(faults, copy)

    def _ask(self, *arguments: str) -> list[_Fault]:
        pipe = subprocess.PIPE
        command = (
            *(f"{find_jdk(os.environ).home}/bin/java", *_JVM_OPTIONS),
            *("-classpath", os.pathsep.join(self._build.toolchain.jars)),
            str(Path(__file__).with_name("Worker.java")),
        )
        worker = self._worker or subprocess.Popen(
            command, cwd=self._build.folder, stdin=pipe, stdout=pipe
        )
        assert worker.stdin and worker.stdout
        self._worker = None
        worker.stdin.write("\0".join(arguments).encode() + b"\n")
        worker.stdin.flush()
        if not (reply := worker.stdout.readline()):
            raise OSError(f"Kotlin's compiler exited with status {worker.wait()}. It needs a JDK")
        self._worker = worker
        return [_Fault(*each) for each in json.loads(reply)]


def _by_file(faults: list[_Fault], copy: str) -> dict[str, list[Json]]:
    """Raises `OSError` where the compiler itself failed, and so may have judged nothing."""
    errors = defaultdict[str, list[Json]](list)
    for words, file, span in faults:
        if not (file.endswith(".kt") and span[0] > 0) or "\n\tat " in words:
            raise OSError(f"Kotlin's compiler failed: {words.partition(chr(10))[0]}")
        start, end = span[:2], max(span[:2], span[2:])
        first, last = ({"line": n - 1, "character": max(c - 1, 0)} for n, c in (start, end))
        name = _NAME.match(words)
        errors[file.removeprefix(copy)].append(
            {
                "range": {"start": first, "end": last},
                "severity": ERROR,
                "source": "kotlin",
                "code": name and name[1],
                "message": words[name.end() :] if name else words,
            }
        )
    return errors
