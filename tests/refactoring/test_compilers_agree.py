"""A rename and a move on each real server, with the language's compiler as the judge."""

import pytest

from tests.refactoring.judges import SETUPS, contents, require_sound, set_up

# The symbol, its file, and the moves to make in turn.
TYPESCRIPT = (
    "total",
    "packages/core/src/money.ts",
    {"packages/core/src/money.ts": "packages/core/src/sums/cash.ts"}
    | {"packages/core/src/sums": "packages/core/src/lib/sums"},
)
PYTHON = (
    "total",
    "src/shop/money.py",
    {"src/shop/money.py": "src/shop/cash.py", "src/shop/cash.py": "src/shop/parts/cash.py"}
    | {"src/shop": "src/store"},
)
STORIES = {
    **dict.fromkeys(["typescript", "typescript-7"], TYPESCRIPT),
    **dict.fromkeys(["pyright", "basedpyright", "ty"], PYTHON),
    "go": ("Total", "money/money.go", {"money/add.go": "money/sum.go", "money": "lib/cash"}),
    "rust": (
        "total",
        "maths/src/money.rs",
        {"maths/src/money.rs": "maths/src/cash.rs", "maths/src/parts": "maths/src/bits"},
    ),
}


@pytest.mark.parametrize("name", SETUPS)
def test_a_rename_and_moves_leave_code_that_compiles(ws, name):
    set_up(ws, name)
    (symbol, file, moves), before = STORIES[name], contents(ws)
    (namesake,) = [text for path, text in before.items() if "score" in path]
    new = "Amount" if symbol.istitle() else "amount"

    ambiguous = ws.query("rename", symbol=symbol, new_name=new)
    assert f"defines `{symbol}` 2 times" in ambiguous and f"({file}:" in ambiguous
    preview = ws.query("rename", file, symbol=symbol, new_name=new)
    assert preview.startswith("Preview of ") and f"{new}(" in preview
    old, moved = next(iter(moves.items()))
    assert f"move {old} → {moved}" in ws.query("moveFile", old, new_name=moved)
    assert contents(ws) == before

    answer = ws.apply("rename", file, symbol=symbol, new_name=new)
    assert answer.startswith("Made ") and "Error" not in answer
    assert not any(f"{symbol}(".encode() in text for text in contents(ws).values())
    require_sound(ws, name)
    for old, moved in moves.items():
        answer = ws.apply("moveFile", old, new_name=moved)
        assert answer.startswith(f"Moved {old} to {moved}.") and "Error" not in answer
        assert not (ws.root / old).exists()
        require_sound(ws, name)

    assert namesake in contents(ws).values()
    assert "Error" not in ws.query("diagnostics")
    ws.keep(f"refactor-{name}")
