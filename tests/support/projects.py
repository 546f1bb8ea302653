"""Projects for the soak and the benchmarks: small ones made here, and real libraries."""

import json
from typing import NamedTuple

from tests.support.programs import TOOLS

TSCONFIG = json.dumps(
    {
        "compilerOptions": {
            "strict": True,
            "noEmit": True,
            "target": "es2020",
            "moduleResolution": "bundler",
            "module": "esnext",
            "types": [],
        },
        "include": ["src"],
    }
)


class Language(NamedTuple):
    name: str
    suffix: str
    # Each is one line, and names the marker in its diagnostic, if it has one.
    error: str
    harmless: str
    comment: str


TYPESCRIPT = Language(
    "typescript", ".ts", 'export const {0}: "{0}" = 1;', "export const {0} = 1;", "// {0}"
)
PYTHON = Language("python", ".py", '{0}: int = "{0}"', "{0} = 1", "# {0}")
JAVA = Language("java", ".java", "class Planted {{ int n = {0}; }}", "class {0} {{}}", "// {0}")
CPP = Language("cpp", ".cpp", "int value = {0};", "int {0} = 1;", "// {0}")
GO = Language("go", ".go", "var Value = {0}", "var X{0} = 1", "// {0}")
RUST = Language("rust", ".rs", "pub const N: i32 = {0};", "pub fn {0}() {{}}", "// {0}")


class Project(NamedTuple):
    name: str
    language: Language
    files: dict[str, str]
    # The file that the benchmark edits.
    target: str


def small_typescript():
    files = {"tsconfig.json": TSCONFIG}
    files["src/m0.ts"] = "export function f0(x: number): number {\n  return x;\n}\n"
    for n in range(1, 10):
        files[f"src/m{n}.ts"] = (
            f'import {{ f{n // 2} }} from "./m{n // 2}";\n\n'
            f"export function f{n}(x: number): number {{\n  return f{n // 2}(x) + 1;\n}}\n"
        )
    return Project("10 files, TypeScript", TYPESCRIPT, files, "src/m1.ts")


def small_python():
    files = {"pyrightconfig.json": "{}", "app/__init__.py": ""}
    files["app/m0.py"] = "def f0(x: int) -> int:\n    return x\n"
    for n in range(1, 9):
        files[f"app/m{n}.py"] = (
            f"from .m{n // 2} import f{n // 2}\n\n\n"
            f"def f{n}(x: int) -> int:\n    return f{n // 2}(x) + 1\n"
        )
    return Project("10 files, Python", PYTHON, files, "app/m1.py")


def small_java():
    files = {"src/app/M0.java": "package app;\n\nclass M0 { static int f(int x) { return x; } }\n"}
    for n in range(1, 10):
        files[f"src/app/M{n}.java"] = (
            f"package app;\n\nclass M{n} {{ static int f(int x) {{ return M{n // 2}.f(x); }} }}\n"
        )
    return Project("10 files, Java", JAVA, files, "src/app/M1.java")


def small_cpp():
    files = {"compile_flags.txt": "-xc++\n"}
    for n in range(5):
        files[f"m{n}.h"] = f"#pragma once\n#include <vector>\nint f{n}(std::vector<int> x);\n"
        files[f"m{n}.cpp"] = (
            f'#include "m{n}.h"\n#include "m{n // 2}.h"\n\n'
            f"int f{n}(std::vector<int> x) {{ return x.empty() ? 0 : f{n // 2}({{}}); }}\n"
        )
    return Project("10 files, C++", CPP, files, "m1.cpp")


def small_go():
    files = {"go.mod": "module example.invalid/app\n\ngo 1.21\n"}
    files["m0/m.go"] = "package m0\n\nfunc F(x int) int { return x }\n"
    for n in range(1, 10):
        files[f"m{n}/m.go"] = (
            f'package m{n}\n\nimport "example.invalid/app/m{n // 2}"\n\n'
            f"func F(x int) int {{ return m{n // 2}.F(x) + 1 }}\n"
        )
    return Project("10 files, Go", GO, files, "m1/m.go")


def small_rust():
    files = {"Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'}
    files["src/lib.rs"] = "".join(f"pub mod m{n};\n" for n in range(9))
    files["src/m0.rs"] = "pub fn f(x: i32) -> i32 {\n    x\n}\n"
    for n in range(1, 9):
        files[f"src/m{n}.rs"] = f"pub fn f(x: i32) -> i32 {{\n    crate::m{n // 2}::f(x) + 1\n}}\n"
    return Project("10 files, Rust", RUST, files, "src/m1.rs")


def npm_library(name, target=""):
    files = _sources(TOOLS / "libraries/node_modules" / name, "src", ".ts")
    return Project(name, TYPESCRIPT, files | {"tsconfig.json": TSCONFIG}, target)


def pypi_library(name, target=""):
    files = _sources(TOOLS / "libraries/python", name, ".py")
    return Project(name, PYTHON, files | {"pyrightconfig.json": "{}"}, target)


def _sources(root, folder, suffix):
    files = sorted((root / folder).rglob(f"*{suffix}"))
    assert files, f"{root / folder} is missing: run tests/benchmarks/install"
    return {str(path.relative_to(root)): path.read_text() for path in files}
