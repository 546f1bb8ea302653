"""A repository in each language. Each defines `total`, uses it elsewhere, and has a namesake."""

import json

from tests.languages.projects import RUST as CRATES

_OPTIONS = {"strict": True, "noEmit": True, "module": "preserve", "lib": ["es5"], "types": []}
_PATHS = {"@shop/core": ["../core/src/index.ts"], "@shop/core/*": ["../core/src/*"]}

TYPESCRIPT = {
    "package.json": '{ "private": true, "workspaces": ["packages/*"] }\n',
    "packages/core/tsconfig.json": json.dumps({"compilerOptions": _OPTIONS}),
    "packages/core/src/index.ts": 'export * from "./money";\n',
    "packages/core/src/round.ts": "export const round = (n: number) => Math.round(n);\n",
    "packages/core/src/money.ts": """\
import { round } from "./round";

export function total(prices: number[]): number;
export function total(prices: number[]): number {
  return round(prices.reduce((a, b) => a + b, 0));
}
""",
    "packages/app/tsconfig.json": json.dumps({"compilerOptions": _OPTIONS | {"paths": _PATHS}}),
    "packages/app/src/cart.ts": """\
import { total } from "@shop/core";

export const due = total([1, 2]);
export const helpers = { total };
""",
    "packages/app/src/deep.ts": """\
\ufeffimport * as money from "@shop/core/money"; export const none = money.total([]);
""",
    "packages/app/src/score.ts": "// The total of a game.\nexport const total = 3;\n",
}

PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
    "src/shop/__init__.py": 'from .money import total\n\n__all__ = ["total"]\n',
    "src/shop/rounding.py": "def nearest(n: float) -> int:\n    return round(n)\n",
    "src/shop/money.py": """\
from .rounding import nearest


def total(prices: list[float]) -> int:
    return nearest(sum(prices))
""",
    "src/shop/parts/__init__.py": "",
    "src/shop/cart.py": """\
import shop.money
from shop import total

from . import money, rounding

due = total([1]) + money.total([2]) + shop.money.total([rounding.nearest(3)])
""",
    "src/shop/score.py": "# The total of a game.\nclass Score:\n    total = 3\n",
    "tests/test_money.py": "\ufefffrom shop.money import total\r\n\r\nassert total([]) == 0\r\n",
}

GO = {
    "go.mod": "module example.test/shop\n\ngo 1.22\n",
    "money/money.go": "package money\n\nfunc Total(a, b int) int {\n\treturn add(a, b)\n}\n",
    "money/add.go": "package money\n\nfunc add(a, b int) int {\n\treturn a + b\n}\n",
    "money/tax/tax.go": """\
package tax

import "example.test/shop/money"

func With(n int) int {
	return money.Total(n, 1)
}
""",
    "cart/cart.go": """\
package cart

import (
	"example.test/shop/money"
	"example.test/shop/money/tax"
)

var Due = tax.With(money.Total(1, 2))
""",
    "cart/one.go": '\ufeffpackage cart; import "example.test/shop/money"; '
    "var N = money.Total(0, 1)\n",
    "cart/score.go": "package cart\n\n// The Total of a game.\ntype Score struct{ Total int }\n",
}

RUST = {path: text for path, text in CRATES.files.items() if not path.endswith(".rs")} | {
    "maths/src/lib.rs": "pub mod money;\npub mod parts;\n",
    "maths/src/parts/mod.rs": "pub fn none() -> u32 {\n    crate::money::total(0, 0)\n}\n",
    "maths/src/money.rs": "mod tax;\n\npub fn total(a: u32, b: u32) -> u32 {\n"
    "    a + b + tax::RATE\n}\n",
    "maths/src/money/tax.rs": "pub const RATE: u32 = 0;\n",
    "shapes/src/lib.rs": """\
\ufeffuse maths::money::total;

pub mod score;

pub fn due() -> u32 {
    total(1, 2) + maths::money::total(3, 4)
}
""",
    "shapes/src/score.rs": "/// The total of a game.\npub struct Score {\n    pub total: u32,\n}\n",
}
