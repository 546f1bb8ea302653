"""Dart: the SDK's analysis server, which runs the plugins that a project's options name."""

import os

from ...replay.model.paths import upwards
from ..lsp.spec import Launch, ServerSpec
from .waiting import refused_until_trusted

_PACKAGES = ".dart_tool/package_config.json"


def exclusion(workspace: str, path: str, text: str) -> str | None:
    def is_above(name: str) -> bool:
        return any(os.path.exists(f"{workspace}/{each}/{name}") for each in upwards(path))

    if is_above("pubspec.yaml") and not is_above(_PACKAGES):
        return "its packages are unknown until `dart pub get` has run"
    return None


DART = ServerSpec(
    "dart",
    {".dart": "dart"},
    (Launch(("dart", "language-server"), excludes=exclusion),),
    install="it comes with the Dart SDK, and with Flutter",
    markers=("pubspec.yaml",),
    adapt=refused_until_trusted("analysis_options.yaml"),
    adapts_to=r"analysis_options\.yaml",
    restart_triggers=(_PACKAGES,),
    is_tested=False,
    sample={"planted.dart": "int count = 'one';\n"},
)
