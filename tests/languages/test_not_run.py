"""The entries that follow their servers' docs. A scripted server stands in for each program."""

import sys

from lsptape.recorder.languages import BUILT_IN
from tests.support.workspace import SCRIPTED_SERVER

NOT_RUN = {spec.name: spec for spec in BUILT_IN if not spec.is_tested}
# A file that the server would run, and any that shows that the project has been set up.
PROJECTS = {
    "csharp": ("App.csproj", "obj/project.assets.json"),
    "ruby": ("Gemfile",),
    "swift": ("Package.swift", ".build/workspace-state.json"),
    "zig": ("build.zig",),
    "dart": ("analysis_options.yaml",),
    "terraform": (".terraform/providers/terraform-provider-shop",),
}


def test_doctor_says_that_they_have_not_been_run(ws):
    report = ws.run("doctor", *PROJECTS, "php").stdout
    assert NOT_RUN.keys() == PROJECTS.keys()
    assert " ".join(report.split()).count("not run by lsptape's tests") == len(PROJECTS)


def test_none_starts_before_the_code_that_it_would_run_is_trusted(ws):
    sources = []
    for name, files in PROJECTS.items():
        program = ws.bin / NOT_RUN[name].launches[0].program
        program.write_text(f"#!/bin/sh\nexec {sys.executable} -S {SCRIPTED_SERVER} pull\n")
        program.chmod(0o755)
        sources.append(f"a{next(iter(NOT_RUN[name].languages))}")
        ws.seed(dict.fromkeys(files, "") | {sources[-1]: "ERROR planted\n"})
    (ws.bin / "zig").symlink_to(ws.bin / "zls")

    assert ws.check(*sources).count("`lsptape trust`") >= len(sources)
    assert not ws.events("server_started")
    ws.run("trust")
    assert all("planted" in ws.check(path) for path in sources)
