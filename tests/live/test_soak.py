"""The short soak. The long one is tests/benchmarks/soak.py."""

import pytest

from tests.support.projects import small_python, small_typescript
from tests.support.soak import Soak


@pytest.mark.parametrize("project", [small_typescript, small_python])
def test_random_edits_against_the_compiler(ws, project):
    soak = Soak(ws, project(), seed=1)
    soak.run(edits=40)
    assert soak.faults == {"stale": [], "false clean": [], "never delivered": []}
    assert soak.tally["introduced"] > 0
    assert ws.run("export", ws.folder / "soak.jsonl").returncode == 0
    assert ws.run("replay", ws.folder / "soak.jsonl").returncode == 0
