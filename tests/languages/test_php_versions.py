"""Composer's constraints on the version of PHP."""

from lsptape.recorder.languages.php.versions import allows


def test_a_constraint_allows_a_minor_version_if_it_allows_any_of_its_releases():
    allowing = "*", "^8.1", "^8.2.9", "~8.1", "8.*", "8.2.*", "^7.4 || ^8", ">=7, <8.2.5", "7 - 8.2"
    refusing = "^7.4", "^7.4|^8.3", ">= 8.3", "~8.1.0", "8.1.*", ">=7.4 <8.2", "<8", "7.4 - 8.1"
    assert [each for each in (*allowing, *refusing) if allows(each, (8, 2))] == [*allowing]
