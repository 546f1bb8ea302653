"""A syntax error keeps gopls from finding a file's other errors, until it is mended."""

import pytest

from tests.live.test_rust import errors

OLDER = 'package shop\n\nvar Older int = "one"\n'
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
