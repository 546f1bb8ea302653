"""What each language makes of a move by itself, with no server."""

import pytest

from lsptape.recorder.daemon.query.plans import replacements
from lsptape.recorder.languages import refactoring_for
from lsptape.recorder.lsp.refactoring import CannotMove, Move
from lsptape.replay.protocol.edits import edited

PACKAGE = dict.fromkeys(
    [f"src/shop/{name}.py" for name in ("__init__", "money", "tax", "parts/__init__")], ""
)
MODULE = {"go.mod": "module x.test/shop\n", "money/a.go": "package money\n"}


def after(folder, files, old, new, path):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    move, refactoring = Move(str(folder), files, old, new), refactoring_for(path)
    refactoring.companions(move)
    splices = refactoring.follow(move, [path]).get(path, [])
    return edited(files[path], replacements(files[path], splices))


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("from .money import a", "from .parts.cash import a"),
        ("from shop import money\nmoney.a", "from shop.parts import cash\ncash.a"),
        ("from . import money as m, tax", "from .parts import cash as m\nfrom . import tax"),
        (
            "if 1:\n    from . import (\n        tax,  # Kept.\n        money,\n    )",
            "if 1:\n    from .parts import cash\n"
            "    from . import (\n        tax,  # Kept.\n        )",
        ),
        (
            "from . import money\ndef f(money): money.a",
            "from .parts import cash as money\ndef f(money): money.a",
        ),
        (
            "from . import money\n__all__ = ['money']",
            "from .parts import cash as money\n__all__ = ['money']",
        ),
        (
            "import shop.money\nf'{shop.money.a} shop.money'  # shop.money",
            "import shop.parts.cash\nf'{shop.parts.cash.a} shop.money'  # shop.money",
        ),
        (
            "import shop as s\ns.money.a; x.shop.money",
            "import shop as s\ns.parts.cash.a; x.shop.money",
        ),
        (
            "from shop import money\ndef f(a: 'list[money.A]'): cast('money.B', 'money.txt')",
            "from shop.parts import cash\ndef f(a: 'list[cash.A]'): cast('cash.B', 'money.txt')",
        ),
        ('"""\nfrom shop import money\n"""\nimport money\nfrom other import money', None),
    ],
)
def test_python_importers_follow_a_module_into_another_package(tmp_path, before, expected):
    files = PACKAGE | {"src/shop/user.py": before}
    move = "src/shop/money.py", "src/shop/parts/cash.py"
    assert after(tmp_path, files, *move, "src/shop/user.py") == (expected or before)


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("import shop.money\nshop.money.a, shop.b", "import shop\nimport cash\ncash.a, shop.b"),
        ("import shop as s\ns.money.a", "import cash\nimport shop as s\ncash.a"),
        ("from shop.tax import money\nmoney.a", "import cash\ncash.a"),
        ("from shop import tax\ntax.money.a", "import cash\nfrom shop import tax\ncash.a"),
    ],
)
def test_python_importers_follow_a_module_out_of_its_package(tmp_path, before, expected):
    files = PACKAGE | {"src/shop/tax.py": "from . import money", "user.py": before}
    assert after(tmp_path, files, "src/shop/money.py", "src/cash.py", "user.py") == expected


def test_a_python_package_that_is_imported_twice_is_followed_once(tmp_path):
    files = PACKAGE | {"user.py": (text := "import shop\nimport shop.money\nshop.money.a")}
    assert after(tmp_path, files, "src/shop", "src/mall", "user.py") == text.replace("shop", "mall")


def test_a_python_package_goes_on_exporting_its_module(tmp_path):
    files = PACKAGE | {(path := "src/shop/__init__.py"): "__all__ = ['money']"}
    move = "src/shop/money.py", "src/shop/cash.py"
    assert after(tmp_path, files, *move, path) == "__all__ = ['cash']"


def test_a_name_that_a_python_package_defines_is_not_its_module(tmp_path):
    files = PACKAGE | {"src/shop/__init__.py": "from .money import money\n"}
    files["user.py"] = text = "from shop import money\n"
    assert after(tmp_path, files, "src/shop/money.py", "src/shop/cash.py", "user.py") == text


def test_python_scripts_each_mean_the_module_beside_them(tmp_path):
    files = {"a/util.py": "", "b/util.py": ""} | dict.fromkeys(
        ["a/run.py", "b/run.py"], "import util\nutil.go()"
    )
    assert after(tmp_path, files, "a/util.py", "a/aid.py", "a/run.py") == "import aid\naid.go()"
    assert after(tmp_path, files, "a/util.py", "a/aid.py", "b/run.py") == files["b/run.py"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("var a = money.A // money.A", 'import "x.test/shop/cash"\nvar a = cash.A // money.A'),
        ("var cash = money.A", 'import money "x.test/shop/cash"\nvar cash = money.A'),
    ],
)
def test_a_go_package_takes_its_folders_name_where_that_is_free(tmp_path, body, expected):
    files = MODULE | {"b.go": f'package b\nimport "x.test/shop/money"\n{body}'}
    assert after(tmp_path, files, "money", "cash", "b.go") == f"package b\n{expected}"


def test_a_go_import_gives_way_to_a_name_in_another_file_of_the_package(tmp_path):
    files = MODULE | {"b.go": 'import "x.test/shop/money"', "c.go": "func cash() {}"}
    assert after(tmp_path, files, "money", "cash", "b.go") == 'import money "x.test/shop/cash"'


@pytest.mark.parametrize(
    ("files", "old", "new", "cause"),
    [
        (PACKAGE | {"a.py": "import shop.money"}, "src/shop/money.py", "a-b.py", "cannot import"),
        (PACKAGE, "src/shop/__init__.py", "src/shop/all.py", "move the folder"),
        (PACKAGE, "src/shop/money.py", "src/shop/parts.py", "src/shop/parts is taken"),
        (PACKAGE, "src/shop/money.py", "src/json.py", "standard library"),
        (PACKAGE, "src/shop/parts", "src/shop/tax", "src/shop/tax is taken"),
        (
            PACKAGE | {"a.py": "import shop.money\ndef f(b): ..."},
            "src/shop",
            "src/b",
            "`b` is taken",
        ),
        ({"a.ts": "", "b/index.ts": ""}, "a.ts", "b.ts", "taken by b/index.ts"),
        ({"a.ts": "", "b.tsx": ""}, "a.ts", "b.ts", "taken by b.tsx"),
        (MODULE | {"b.go": "package b"}, "money/a.go", "a.go", "between packages"),
        ({"src/a.rs": ""}, "src/a.rs", "src/b/a.rs", "another parent"),
    ],
)
def test_a_move_that_would_break_the_code_is_refused(tmp_path, files, old, new, cause):
    with pytest.raises(CannotMove, match=cause):
        after(tmp_path, files, old, new, list(files)[-1])
