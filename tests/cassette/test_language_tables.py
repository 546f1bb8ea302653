"""`serve` notices a change to each kind of file that a built-in language's server reads."""

import pytest

from lsptape.recorder.languages import BUILT_IN
from lsptape.recorder.languages.linters import LINTERS
from lsptape.replay.testing.dependencies import Dependencies, language_of
from lsptape.replay.testing.paths import PathNames
from lsptape.replay.testing.project import ProjectFiles
from lsptape.replay.testing.settings_files import is_settings_file

# Installed packages are not compared, and `setup.py` holds no server's settings.
NO_SETTINGS = {"node_modules", "vendor", ".venv", "deno.lock", "Gemfile.lock", "setup.py"}


def each_of(specs):
    with_extensions = [spec for spec in specs if spec.languages]
    return pytest.mark.parametrize("spec", with_extensions, ids=lambda spec: spec.name)


@each_of(BUILT_IN)
def test_its_extensions_are_one_language(spec):
    # A script's import of JSON is followed by the file's name.
    extensions = {*spec.languages, *(each for each in spec.imported if each != ".json")}
    assert len({language_of(f"a{each}") for each in extensions}) == 1


@each_of(spec for spec in BUILT_IN if spec.is_program)
def test_its_files_count_in_a_search_of_the_workspace(spec, tmp_path):
    files = {f"a{each}" for each in spec.languages}
    dependencies = Dependencies(ProjectFiles(PathNames(str(tmp_path))), known=files)
    assert set(dependencies.sources(None)) == files


@each_of((*BUILT_IN, *LINTERS))
def test_its_settings_count(spec):
    language = language_of(f"a{next(iter(spec.languages))}")
    read = {*spec.markers, *spec.restart_triggers, *(spec.linter.names if spec.linter else ())}
    names = {name.replace("*", "a") for name in read - NO_SETTINGS if "/" not in name}
    assert {name for name in names if not is_settings_file(name, language)} == set()
