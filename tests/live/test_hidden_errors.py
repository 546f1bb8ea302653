"""One error hides others until it is mended: a syntax error in Go, a failed import in Python."""

import pytest

from tests.live.test_rust import errors

OLDER = 'package shop\n\nvar Older int = "one"\n'
PRICE = "def price(n: int, m: int) -> None: ...\n"
TILL = 'from price import price\n\nprice("older", 1)\n'
SLIP = 'func own() bool {\n\treturn "two"\n'


@pytest.fixture
def shop(ws):
    ws.install("gopls", "go")
    ws.configure("rules.json", {"edit_timeout_ms": 60_000})
    ws.seed({"go.mod": "module shop\n\ngo 1.21\n", "other.go": "package shop\n"})
    return ws


def edit(ws, text):
    ws.edit("shop.go", text)
    listing = ws.query("diagnostics")
    assert "Covered: " in listing
    return listing


@pytest.mark.parametrize("known", ["checked", "unseen"])
def test_each_error_comes_back_as_whose_it_was(shop, known):
    shop.seed({"shop.go": OLDER})
    shop.check("shop.go" if known == "checked" else "other.go")
    shop.turn()
    assert '"one"' not in edit(shop, OLDER + SLIP)
    edit(shop, OLDER + SLIP + "}\n")
    ((_, row),) = errors(shop.turn(stopping=True))
    assert '"two"' in row
    shop.keep(f"hidden-error-{known}")


def test_what_was_hidden_from_the_start_is_told_and_holds_no_stop(shop):
    shop.seed({"shop.go": OLDER + SLIP})
    shop.check("shop.go")
    listing = edit(shop, OLDER + SLIP + "}\n")
    assert len(errors(listing)) == 2
    assert "already there" not in listing
    assert shop.turn(stopping=True) == ""
    shop.keep("hidden-error-from-the-start")


@pytest.fixture
def till(ws):
    ws.configure("rules.json", {"edit_timeout_ms": 60_000})
    ws.seed({"price.py": PRICE, "till.py": TILL, "pyproject.toml": ""})
    ws.check("price.py")
    ws.turn()
    return ws


def test_an_older_error_that_half_a_rename_hid_stays_older(till):
    till.edit("price.py", PRICE.replace("price(", "cost("))
    ((_, row),) = errors(till.query("diagnostics"))
    assert "has no member" in row
    renamed = TILL.replace("import price", "import cost").replace("price(", "cost(")
    ((_, row),) = errors(till.edit("till.py", renamed))
    assert "invalid-argument-type" in row and row.endswith("(already there)")
    assert "Covered: " in till.query("diagnostics")
    assert till.turn(stopping=True) == ""
    till.keep("hidden-error-import", "default")


def test_an_error_stays_its_makers_when_another_rewrites_its_line(till):
    till.edit("price.py", PRICE.replace("m: int", "m: bytes"))
    assert len(errors(till.query("diagnostics"))) == 1
    till.edit("till.py", TILL.replace("1)", "22)"), session="other")
    ((_, row),) = errors(till.turn(stopping=True))
    assert "22" in row
    till.keep("owner-rewritten-line", "default")


def test_an_error_that_was_mended_is_new_when_it_is_made_again(till):
    for _ in range(2):
        till.edit("price.py", "")
        assert "has no member" in till.query("diagnostics")
        assert "has no member" in till.turn(stopping=True)
        till.edit("price.py", PRICE)
        assert errors(till.query("diagnostics")) == []


def test_an_error_that_a_person_mended_is_the_agents_when_it_makes_it(till):
    till.write("price.py", "")
    assert "has no member" in till.check("till.py")
    till.write("price.py", PRICE)
    assert "has no member" not in till.check("till.py")
    till.edit("price.py", "")
    assert "Covered: " in till.query("diagnostics")
    assert "has no member" in till.turn(stopping=True)
    till.keep("hidden-error-made-again")
