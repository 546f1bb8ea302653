"""Which new names are taken, and how far a rename reaches through re-exports and projects."""

import venv

import pytest

from tests.refactoring.judges import SETUPS, require_sound, set_up

CORE, CART = "packages/core/src/money.ts", "packages/app/src/cart.ts"
INDEX = "packages/core/src/index.ts"
USER = """\
from .money import total
from .rounding import nearest as near


class Till:
    def __init__(self):
        self.float = 1

    def count(self, coins):
        return dict(label=total(coins))  # comment


def apart(local):
    return local
"""


def test_a_name_is_taken_only_where_it_would_be_confused(ws):
    set_up(ws, "ty")
    ws.seed({"src/shop/till.py": USER})

    def outcome(symbol, name):
        return ws.query("rename", symbol=symbol, new_name=name).split(" ")[0]

    for taken in "sum", "nearest", "near", "Till", "coins", "rounding", "float":
        assert outcome("money.total", taken) == "The", taken
    for free in "label", "comment", "local", "count":
        assert outcome("money.total", free) == "Preview", free
    assert [outcome("Till.count", name) for name in ("float", "apart")] == ["The", "Preview"]
    assert "reserved" in ws.query("rename", symbol="apart", new_name="class")

    ws.apply("rename", symbol="money.total", new_name="amount")
    assert '__all__ = ["amount"]' in ws.read("src/shop/__init__.py")


def test_a_python_name_is_renamed_through_a_re_export_under_itself(ws):
    ws.install("ty")
    files = {
        "shop/sums.py": "def total(): ...\n",
        "shop/__init__.py": "from .sums import total as total\n",
        "till.py": "import shop\nfrom shop import total\n\nshop.total()\ntotal()\n",
    }
    ws.seed(files | {"apart.py": "def total(): ...\n"})

    ws.apply("rename", "shop/sums.py", symbol="total", new_name="amount")
    assert [ws.read(path) for path in files] == [
        t.replace("total", "amount") for t in files.values()
    ]
    assert "total" in ws.read("apart.py")
    ws.apply("rename", "till.py", 5, 1, new_name="total")
    assert {path: ws.read(path) for path in files} == files


@pytest.mark.parametrize("name", ["typescript", "typescript-7"])
def test_a_re_export_keeps_its_name_unless_a_use_of_that_is_renamed(ws, name):
    set_up(ws, name)
    ws.seed({INDEX: 'export { total } from "./money";\n'})
    ws.seed({"packages/core/tsconfig.json": '{ "include": ["src"] }'})
    ws.seed({"packages/core/stray.ts": 'import { total } from "./src/money";\n'})

    preview = ws.query("rename", CORE, symbol="total", new_name="amount")
    assert "+ export { amount as total }" in preview and CART not in preview
    assert f"(Still exported under the old name at {INDEX}:1:10)" in preview
    assert "is taken" in ws.query("rename", CART, 3, symbol="total", new_name="due")

    answer = ws.apply("rename", CART, 3, symbol="total", new_name="amount")
    assert "(Left unchanged: packages/core/stray.ts: no tsconfig.json includes it)" in answer
    assert ws.read(INDEX) == 'export { amount } from "./money";\n'
    assert "{ total: amount }" in ws.read(CART) and "total" in ws.read("packages/core/stray.ts")
    require_sound(ws, name)


@pytest.mark.parametrize(("name", "table"), [("pyright", "tool.pyright"), ("ty", "tool.ty.src")])
def test_python_files_follow_unless_the_settings_exclude_them(ws, name, table):
    set_up(ws, name)
    ws.seed({"pyproject.toml": f'[{table}]\ninclude = ["src"]\nexclude = ["old"]\n'})
    user = "from shop.money import total\n\ntotal([])\nprint.total  # total\n"
    ws.seed({"tests/test_money.py": user, "old/user.py": user})

    answer = ws.apply("rename", "src/shop/money.py", symbol="total", new_name="amount")
    assert "(Left unchanged: old/user.py: the project's" in answer
    ws.apply("moveFile", "src/shop/money.py", new_name="src/shop/cash.py")
    followed = user.replace("total", "amount", 2).replace("money", "cash")
    assert ws.read("tests/test_money.py") == followed
    assert ws.read("old/user.py") == user


@pytest.mark.parametrize("program", ["pyright-langserver", "ty"])
def test_a_project_with_its_own_server_follows_an_installed_sibling(ws, program):
    ws.install(program)
    ws.seed({"lib/pyproject.toml": "", "lib/sums/__init__.py": "", "app/pyproject.toml": ""})
    ws.seed({"lib/sums/add.py": "def add(): ...\n", ".gitignore": ".venv\n"})
    ws.seed(dict.fromkeys(["app/a.py", "app/b.py"], "from sums.add import add\n\nadd()\n"))
    venv.create(ws.root / "app/.venv", symlinks=True)
    (packages,) = ws.root.glob("app/.venv/lib/*/site-packages")
    (packages / "sums.pth").write_text(str(ws.root / "lib"))

    ws.apply("rename", symbol="add", new_name="plus")
    ws.apply("moveFile", "lib/sums/add.py", new_name="lib/sums/more.py")
    assert ws.read("app/a.py") == ws.read("app/b.py") == "from sums.more import plus\n\nplus()\n"


def test_a_package_that_sees_only_a_build_is_listed(ws):
    set_up(ws, "typescript-7")
    ws.seed({".gitignore": "dist\n", CART: 'import { total } from "../../core/dist/money";\n'})
    ws.seed({"packages/core/tsconfig.json": '{ "include": ["src"] }'})
    ws.seed({"packages/core/dist/money.d.ts": "export declare function total(): number;\n"})
    preview = ws.query("rename", CORE, symbol="total", new_name="amount")
    for answer in preview, ws.query("moveFile", CORE, new_name="packages/core/src/cash.ts"):
        assert f"{CART}: it gets the name from packages/core/dist/money.d.ts" in answer


SHAPES = """\
class Base:
    sides = 0
    def area(self): return 1
class Middle(Base):
    def twice(self): return 2 * super().area()
class Square(Middle):
    sides = 4
    def area(self): return super().area()
"""
CIRCLE = """\
from shapes import Base
class Circle(Base):
    def area(self): return 3
Circle().area()
"""
FIELD = "class Field:\n    sides = 1\n    def area(self): ...\n"


@pytest.mark.parametrize("program", ["pyright-langserver", "ty"])
def test_a_python_member_is_renamed_with_its_overrides(ws, program):
    ws.install(program)
    ws.seed({"pyproject.toml": "", "shapes.py": SHAPES, "circle.py": CIRCLE, "field.py": FIELD})
    ws.apply("rename", symbol="Square.area", new_name="size")
    ws.apply("rename", symbol="Base.sides", new_name="edges")
    assert ws.read("shapes.py") == SHAPES.replace("area", "size").replace("sides", "edges")
    assert ws.read("circle.py") == CIRCLE.replace("area", "size")
    assert ws.read("field.py") == FIELD


def test_python_uses_are_not_renamed_without_their_definition(ws):
    text = "import os\nimport b\nfrom os import sep as slash\nprint(os.getcwd(), b, slash)\n"
    ws.seed({"a.py": text, "b.py": ""})

    def answer(symbol):
        return ws.query("rename", "a.py", 4, symbol=symbol, new_name="other")

    assert all("is not to be changed" in answer(name) for name in ("print", "getcwd"))
    assert "`os` is a module" in answer("os") and "moveFile on b.py" in answer("b")
    assert answer("slash").startswith("Preview of 2 edits")


def test_a_python_file_that_is_not_utf_8_follows_a_rename(ws):
    user = b"# coding: latin-1\nfrom a import add\nprint('\xe9', add())\n"
    ws.seed({"a.py": "def add(): ...\n", "b.py": user})
    ws.apply("rename", "a.py", symbol="add", new_name="plus")
    assert (ws.root / "b.py").read_bytes() == user.replace(b"add", b"plus")


def test_a_link_is_not_moved_for_its_file_and_one_that_breaks_is_listed(ws):
    ws.seed({"a.py": "", "kept.py": ""})
    for link, target in {"b.py": "a.py", "c.py": "nowhere.py", "d.py": "kept.py"}.items():
        (ws.root / link).symlink_to(target)
    assert "b.py cannot be moved: it is a link" in ws.query("moveFile", "b.py", new_name="e.py")
    assert "c.py is taken" in ws.query("moveFile", "a.py", new_name="c.py")
    preview = ws.query("moveFile", "a.py", new_name="e.py")
    assert "(Left unchanged: b.py: the move breaks this link)" in preview


@pytest.mark.parametrize("name", ["typescript", "typescript-7"])
def test_paths_that_typescript_does_not_resolve_follow_a_move(ws, name):
    ws.install(*SETUPS[name].programs)
    user = (
        'import "./a.css";\nimport logo from "./a.svg?raw";\nimport { b } from "./b";\n'
        'vi.mock("./b.js"); // import "./b"\nread("./b.js", `import "./b"`);\n'
    )
    ws.seed({"tsconfig.json": "{}", "a.css": "", "a.svg": "", "a.ts": user})
    ws.seed({"b.js": "export const b = 1;\n", "b.d.ts": 'import "./a.css";\nexport const b: 1;\n'})
    answer = ws.apply("moveFile", "b.js", new_name="js/c.js")
    assert ws.read("js/c.d.ts").startswith('import "../a.css"')
    assert "a.ts:5:7: a string names what moves" in answer
    ws.apply("moveFile", "a.ts", new_name="in/a.ts")
    assert ws.read("in/a.ts") == user.replace("./b", "./js/c", 2).replace('"./', '"../', 4)


def test_strings_that_name_a_moved_module_are_listed(ws):
    set_up(ws, "ty")
    ws.seed({"pyproject.toml": '[project.scripts]\npay = "shop.money:total"\n'})
    ws.seed({"a.py": 'import shop.money\nb: "shop.money.B" = print("shop.money.total")\n'})
    answer = ws.apply("moveFile", "src/shop/money.py", new_name="src/shop/cash.py")
    assert "(Left unchanged: a.py:2:28, pyproject.toml:2:8: a string names what moves)" in answer
    assert '"shop.cash.B" = print("shop.money.total")' in ws.read("a.py")
