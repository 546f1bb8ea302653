"""A working session on real servers. docs/report.png is the report of its cassette."""

import json

from tests.explain.asking import lsptape
from tests.support.workspace import wait_until

PRICES = """\
def discount(price: float, percent: int) -> float:
    return price * (100 - percent) / 100
"""
CHECKOUT = """\
from prices import discount


def total(prices: list[float], coupon: int) -> float:
    subtotal = sum(prices)
    return discount(subtotal, coupon)
"""
CART = """\
export interface Item {
  name: string;
  price: number;
}

export function total(items: Item[]): number {
  return items.reduce((sum, item) => sum + item.price, 0);
}
"""
LEGACY = "".join(f"{name}: int = None\n" for name in ("tax", "postage", "minimum", "maximum"))


def test_why_and_the_report_on_real_servers(ws, here):
    ws.install("typescript-language-server", "ty")
    ws.seed({"prices.py": PRICES, "checkout.py": CHECKOUT, "legacy.py": LEGACY, "cart.ts": CART})
    own = {"session": "add-coupons"}

    def step(path, text):
        ws.edit(path, text, **own)
        ws.turn(**own)

    ws.check("cart.ts", "checkout.py", "prices.py", **own)
    ws.query("findReferences", "prices.py", symbol="discount", **own)
    ws.turn(**own)
    coupons = CART.replace("[]): number {", "[], coupon: string): number {")
    step("cart.ts", coupons)
    step("cart.ts", coupons.replace("0);", "0) - coupon;"))
    step("prices.py", PRICES.replace("percent: int", "percent: int, cap: float"))
    wait_until(lambda: ws.turn(**own) or "injected" in ws.verdicts("checkout.py", own["session"]))
    ws.query("hover", "cart.ts", symbol="total", **own)
    step("checkout.py", CHECKOUT.replace("subtotal, coupon", 'subtotal, coupon, cap="50"'))
    ws.check("legacy.py", **own)
    step("legacy.py", LEGACY + "coupons: list[str] = []\n")
    step("cart.ts", coupons.replace("0);", "0) - coupon;").replace("n: string", "n: number"))
    step("coupons.go", "package coupons\n")
    step("checkout.py", CHECKOUT.replace("subtotal, coupon", "subtotal, coupon, cap=50"))
    ws.keep("shop", own["session"])

    def last_verdict(*question):
        return json.loads(lsptape("why", *question, "--json"))[-1]["verdict"]

    assert last_verdict("--code", "2363") == "resolved"
    assert last_verdict("legacy.py:4") == "over_budget"
    assert last_verdict("coupons.go") == "no_server"
    lsptape("report", "-o", "shop.html")
    assert "right-hand side of an arithmetic operation" in ws.read("shop.html")
