"""For each language: a module that a tool generates, a package, and files that use them.

The generated module defines the name that its user wants, or another. The package is made here
and installed by the project's own package manager, which needs no registry for that.
"""

import json
import zipfile
from typing import NamedTuple


class Probe(NamedTuple):
    users: dict  # Each file's text.
    generated: str
    template: str  # Its text, given the name that it defines.
    install: list
    uninstall: list


def typescript(root, folder, package):
    manifest = {"name": "probe-dep", "version": "1.0.0", "types": "index.d.ts"}
    (package / "package.json").write_text(json.dumps(manifest))
    (package / "index.d.ts").write_text("export declare const dep: number;\n")
    users = {
        f"{folder}/probe_use.ts": 'export { wanted } from "./probe_made/row.js";\n',
        f"{folder}/probe_import.ts": 'export { dep } from "probe-dep";\n',
    }
    uses_pnpm = (root / "pnpm-lock.yaml").exists()
    manager = ["pnpm", "--ignore-workspace-root-check"] if uses_pnpm else ["npm"]
    return Probe(
        users,
        f"{folder}/probe_made/row.ts",
        "export const {} = 1;\n",
        [*manager, "add", "--prefer-offline", f"file:{package}"],
        [manager[0], "remove", "probe-dep"],
    )


def python(root, folder, package):
    wheel, info = package / "probe_dep-1-py3-none-any.whl", "probe_dep-1.dist-info"
    files = {
        "probe_dep/__init__.py": "dep: int = 1\n",
        "probe_dep/py.typed": "",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: probe_dep\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in files)
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    users = {
        f"{folder}/probe_use.py": "from .probe_made.row import wanted\n\nprint(wanted)\n",
        f"{folder}/probe_import.py": "from probe_dep import dep\n\nprint(dep)\n",
    }
    return Probe(
        users,
        f"{folder}/probe_made/row.py",
        "{} = 1\n",
        ["uv", "pip", "install", "--offline", "--python", ".venv", str(wheel)],
        ["uv", "pip", "uninstall", "--python", ".venv", "probe_dep"],
    )


def go(root, folder, package):
    name = "example.invalid/dep"
    (package / "go.mod").write_text(f"module {name}\n\ngo 1.11\n")
    (package / "dep.go").write_text("package dep\n\nconst Dep = 1\n")
    users = {
        "probe_use/use.go": "package use\n\nvar Use = wanted\n",
        "probe_import/use.go": f'package use\n\nimport "{name}"\n\nvar Use = dep.Dep\n',
    }
    return Probe(
        users,
        "probe_use/probe_made.go",
        "package use\n\nconst {} = 1\n",
        ["go", "mod", "edit", f"-require={name}@v0.0.0", f"-replace={name}={package}"],
        ["go", "mod", "edit", f"-droprequire={name}", f"-dropreplace={name}"],
    )


def rust(root, folder, package):
    (package / "Cargo.toml").write_text('[package]\nname = "probe_dep"\nversion = "1.0.0"\n')
    (package / "src").mkdir()
    (package / "src/lib.rs").write_text("pub fn dep() {}\n")
    users = {
        "examples/probe_use/main.rs": "mod probe_made;\nfn main() { probe_made::wanted() }\n",
        "examples/probe_import.rs": "extern crate probe_dep;\nfn main() {}\n",
    }
    return Probe(
        users,
        "examples/probe_use/probe_made.rs",
        "pub fn {}() {{}}\n",
        ["cargo", "add", "--offline", "--path", str(package)],
        ["cargo", "remove", "--offline", "probe_dep"],
    )


PROBES = {".ts": typescript, ".py": python, ".go": go, ".rs": rust}
