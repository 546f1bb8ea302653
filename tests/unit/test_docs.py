"""The manual's links lead somewhere, and a reader can find every page and command."""

import re

import pytest

from lsptape.recorder.cli.app import COMMANDS
from tests.support.programs import REPOSITORY

README, MANUAL = REPOSITORY / "README.md", sorted(REPOSITORY.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links(page):
    """Each as its file and its anchor."""
    found = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", [*REPOSITORY.glob("*.md"), *MANUAL], ids=lambda page: page.name)
def test_no_link_is_broken(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_links_to_every_page():
    assert set(MANUAL) <= {file for file, _ in links(README)}


def test_every_command_has_a_row():
    cells = re.findall(r"(?m)^\| (.*?) \|", (REPOSITORY / "docs/commands.md").read_text())
    assert set(COMMANDS) <= set(re.findall(r"`(\w+)`", " ".join(cells)))
