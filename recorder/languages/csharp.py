"""C#: OmniSharp. Loading a project runs its MSBuild targets and analysers."""

import os

from ...replay.model.paths import upwards
from ..lsp.spec import Launch, ServerSpec
from .waiting import refused_until_trusted

_PROJECT = '<Project Sdk="Microsoft.NET.Sdk" />\n'


def exclusion(workspace: str, path: str, text: str) -> str | None:
    restored = (f"{workspace}/{each}/obj/project.assets.json" for each in upwards(path))
    if any(map(os.path.exists, restored)):
        return None
    return "its references are unknown until `dotnet restore` has run"


CSHARP = ServerSpec(
    "csharp",
    {".cs": "csharp"},
    (Launch(("OmniSharp", "--languageserver"), pull_only=False, excludes=exclusion),),
    install="OmniSharp, from omnisharp-roslyn's releases, and the .NET SDK",
    adapt=refused_until_trusted("*.csproj", "*.sln", "*.props", "*.targets", "omnisharp.json"),
    adapts_to=r".*\.(csproj|sln|props|targets)|omnisharp\.json",
    variables=r"DOTNET_ROOT",
    startup_seconds=120,
    is_tested=False,
    sample={
        "Planted.cs": "class Planted { int count = ; }\n",
        "Planted.csproj": _PROJECT,
        "obj/project.assets.json": "{}\n",
    },
)
