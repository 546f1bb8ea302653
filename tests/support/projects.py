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
