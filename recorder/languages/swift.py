"""Swift: sourcekit-lsp, which reads the modules of the project's last build."""

import os

from ...replay.model.paths import upwards
from ..lsp.spec import Launch, ServerSpec
from .waiting import refused_until_trusted


def exclusion(workspace: str, path: str, text: str) -> str | None:
    for folder in (os.path.join(workspace, each) for each in upwards(os.path.dirname(path))):
        if os.path.exists(f"{folder}/buildServer.json") or os.path.isdir(f"{folder}/.build"):
            return None
        if os.path.exists(f"{folder}/Package.swift"):
            return "the modules that it imports are unknown until `swift build` has run"
        if os.path.isdir(folder) and any(n.endswith(".xcodeproj") for n in os.listdir(folder)):
            return "the flags of an Xcode project are unknown without a buildServer.json"
    return None


SWIFT = ServerSpec(
    "swift",
    {".swift": "swift"},
    (Launch(("sourcekit-lsp",), options={"backgroundIndexing": False}, excludes=exclusion),),
    install="it comes with Xcode, and with the toolchains of swift.org",
    markers=("Package.swift", "buildServer.json"),
    adapt=refused_until_trusted(
        "Package*.swift", "buildServer.json", ".bsp/*", ".sourcekit-lsp/*", "compile_*"
    ),
    adapts_to=r"Package.*\.swift|buildServer\.json|config\.json",
    is_tested=False,
    sample={"planted.swift": 'let count: Int = "one"\n'},
)
