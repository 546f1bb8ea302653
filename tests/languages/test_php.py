"""PHP on the real Intelephense: broken callers, changes that nobody reported, and packages."""

import re
import subprocess

import pytest

from tests.live.test_sweeps import heard_at_steps
from tests.support.programs import require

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


VOID = "<?php\nfunction nothing(): void { return 1; }\n"
OVERRIDE = "<?php\nclass A { function f(int $x) {} }\nclass B extends A { function f($x, $y) {} }\n"


def test_errors_are_what_php_refuses_and_each_is_told_once(ws):
    ws.install("intelephense", "php")
    files = {
        "void.php": VOID,
        "mark.php": "\ufeff<?php\nnamespace A;\n",
        "braces.php": "<?php\necho $s{0};\n",
        "bare.php": "<?php\nfunction bare(): int {\n    return;\n}\n",
        "override.php": OVERRIDE,
        "syntax.php": "<?php\n$a = 1\n$b = 2;\n",
        "switch.php": "<?php\nfunction one(int $a): int { switch ($a) { case 1: return 1; } }\n",
        "private.php": "<?php\nclass C { private static function f() {} }\nC::f();\n",
    }
    ws.seed(files | {"feed.phtml": '<?xml version="1.0"?>\n<a><?= 1 ?></a>\n'})
    for path in files:
        is_refused = subprocess.run([ws.bin / "php", "-n", "-l", path], cwd=ws.root).returncode
        severities = re.findall(r"^  (Error|Warning) ", ws.check(path), re.M)
        assert severities == ["Error" if is_refused else "Warning"], path
    assert ws.check("feed.phtml") == "feed.phtml: clean"


def test_only_a_new_refusal_is_the_edits(ws):
    ws.install("intelephense", "php")
    ws.seed({"old.php": VOID, "new.php": "<?php\n", "Sums.php": SUMS})
    assert ws.check("Sums.php") == "Sums.php: clean"
    ws.ask("announce", "old.php")
    heard = heard_at_steps(ws, ws.edit("old.php", f"{VOID}newer();\n"))
    assert "'newer'.\n" in heard and "must not return a value (already there)" in heard
    heard = heard_at_steps(ws, ws.edit("new.php", VOID.replace("nothing", "other")))
    assert "## new.php\n  Error (2:1) [php]: A void function must not return a value" in heard
    ws.keep("php-compiler")


def test_a_php_that_may_be_too_old_gives_no_error(ws):
    ws.install("intelephense")
    older = f'[ "$6" = -v ] && echo "PHP 8.1.0 (cli)" || exec {require("php")} "$@"'
    (ws.bin / "php").write_text(f"#!/bin/sh\n{older}\n")
    (ws.bin / "php").chmod(0o755)
    ws.seed({"a.php": VOID})
    assert "Warning (2:1) [php]" in ws.check("a.php")
    ws.write("composer.json", '{"require": {"php": "^8.1"}}')
    assert "Error (2:1) [php]" in ws.check("a.php")
    ws.write("composer.json", '{"require": {"php": "^8.3"}}')
    assert ws.check("a.php") == "a.php: clean"
