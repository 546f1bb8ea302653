"""PHP on the real Intelephense: broken callers, changes that nobody reported, and packages."""

import pytest

from tests.live.test_sweeps import heard_at_steps

pytestmark = pytest.mark.heavy

SUMS = "<?php\nclass Sums\n{\n    static function add(int $a) { return $a; }\n}\n"
FILES = {"Sums.php": SUMS, "app.php": "<?php\nSums::add(1);\nolder();\n"}


def test_a_caller_follows_its_class(ws):
    ws.install("intelephense")
    ws.seed(FILES)
    assert ws.check("Sums.php") == "Sums.php: clean"
    heard = heard_at_steps(ws, ws.edit("Sums.php", SUMS.replace("add", "sum")))
    assert "## app.php\n  Warning (2:7) [intelephense] P1013: Undefined method 'add'." in heard
    assert "older" not in heard
    assert heard_at_steps(ws, ws.edit("Sums.php", SUMS)).strip() == ""
    ws.keep("importer-php")

    (ws.root / "Sums.php").unlink()
    assert "Undefined type 'Sums'" in ws.check("app.php")
    ws.write("Elsewhere.php", SUMS)
    assert "Sums" not in (found := ws.check("app.php"))
    assert "older" in found

    ws.write("composer.json", '{"require": {"example/older": "*"}}')
    ws.write("app.php", "<?php\nolder();\n")
    assert "`composer install` has not run" in ws.check("app.php")


def test_the_classes_of_extensions_are_known(ws):
    ws.install("intelephense")
    uses = "new Redis(); new Imagick(); new MongoDB\\Driver\\Manager(); new XSLTProcessor();"
    ws.seed({"a.php": f"<?php\n{uses}\napcu_fetch('a'); gmp_add(1, 2);\n"})
    ws.seed({"b.php": "<?php\nnew Reddis();\n"})
    assert ws.check("a.php") == "a.php: clean"
    assert "Undefined type 'Reddis'" in ws.check("b.php")
