"""A file's symbols, each with those around it, whether the server nests them or not."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .shapes import Symbol, read_all

KINDS = (
    "Symbol", "File", "Module", "Namespace", "Package", "Class", "Method", "Property", "Field",
    "Constructor", "Enum", "Interface", "Function", "Variable", "Constant", "String", "Number",
    "Boolean", "Array", "Object", "Key", "Null", "EnumMember", "Struct", "Event", "Operator",
    "TypeParameter",
)  # fmt: skip
TYPES = {"Class", "Enum", "Interface", "Struct", "Object"}
CALLABLES = {"Function", "Method", "Constructor"}
VALUES = {"Variable", "Constant", "Property", "Field"}


def kind_of(symbol: Symbol) -> str:
    return KINDS[symbol.kind if 0 < symbol.kind < len(KINDS) else 0]


class Item(NamedTuple):
    """`depth` is how deep the server nested it. `is_function` includes variables that hold one."""

    symbol: Symbol
    parent: "Item | None"
    depth: int
    is_function: bool

    @property
    def kind(self) -> str:
        return kind_of(self.symbol)

    @property
    def is_local(self) -> bool:
        """Whether it is a function's variable or callback, or in one. A named function is not."""
        if self.parent is None or not self.parent.is_function:
            return bool(self.parent and self.parent.is_local)
        is_named = self.symbol.name.replace("$", "_").isidentifier()
        return self.parent.is_local or not (
            is_named and self.kind in CALLABLES | TYPES - {"Object"}
        )


def _is_function(symbol: Symbol) -> bool:
    inner = (kind_of(each) in ("Variable", "Constant") for each in symbol.children or ())
    return kind_of(symbol) in CALLABLES or (kind_of(symbol) in VALUES and any(inner))


def read_outline(result: Any) -> list[Item]:
    """The items of an answer to `documentSymbol`, each before its children."""
    by_name: dict[str | None, Item] = {}

    def walk(symbols: list[Symbol], parent: Item | None, depth: int) -> Iterator[Item]:
        for symbol in symbols:
            holder = parent or by_name.get(symbol.container_name)
            yield (item := Item(symbol, holder, depth, _is_function(symbol)))
            by_name[symbol.name] = item
            yield from walk(symbol.children or [], item, depth + 1)

    return list(walk(read_all(result, Symbol), None, 0))
