"""The parts of replies that outputs are made from.

Narrower and more forgiving than lsprotocol's types, which are too slow for the fold and reject
replies that are slightly off the specification.
"""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


class Shape(Struct, rename="camel", gc=False):
    pass


class Position(Struct, frozen=True, gc=False):
    line: int = 0
    character: int = 0


class Range(Struct, frozen=True, gc=False):
    start: Position = Position()
    end: Position = Position()


class WireDiagnostic(Shape):
    range: Range = Range()
    message: str | dict[str, Any] | None = None
    severity: int | None = None
    source: str | None = None
    code: Any = None


class Location(Shape):
    """A Location or a LocationLink."""

    uri: str = ""
    range: Range = Range()
    target_uri: str | None = None
    target_range: Range | None = None
    target_selection_range: Range | None = None

    @property
    def target(self) -> tuple[str, Position]:
        span = self.target_selection_range or self.target_range or self.range
        return self.target_uri or self.uri, span.start


class Symbol(Shape):
    """A DocumentSymbol, SymbolInformation, WorkspaceSymbol or CallHierarchyItem."""

    name: str = ""
    kind: int = 0
    uri: str = ""
    range: Range = Range()
    selection_range: Range | None = None
    location: Location | None = None
    container_name: str | None = None
    children: "list[Symbol] | None" = None

    @property
    def target(self) -> tuple[str, Position]:
        if self.location:
            return self.location.target
        return self.uri, (self.selection_range or self.range).start

    @property
    def extent(self) -> Range:
        return self.location.range if self.location else self.range


class HierarchyCall(Shape):
    caller: Symbol | None = msgspec.field(name="from", default=None)
    to: Symbol | None = None
    from_ranges: list[Range] | None = None


class TextEdit(Shape):
    range: Range = Range()
    new_text: str = ""


class DocumentChange(Shape):
    """Edits to one document, or a file's creation, renaming or deletion."""

    text_document: Location | None = None
    edits: list[TextEdit] = []
    kind: str = ""
    uri: str = ""
    old_uri: str = ""
    new_uri: str = ""


class WorkspaceEdit(Shape):
    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[DocumentChange] | None = None

    @property
    def steps(self) -> list[DocumentChange]:
        by_uri = (self.changes or {}).items()
        return self.document_changes or [DocumentChange(Location(u), edits) for u, edits in by_uri]


class CodeAction(Shape):
    title: str = ""
    kind: str | None = None
    is_preferred: bool | None = None
    disabled: Any = None
    edit: WorkspaceEdit | None = None
    diagnostics: list[WireDiagnostic] | None = None
    arguments: list[Any] | None = None

    @property
    def steps(self) -> list[DocumentChange]:
        match self.arguments:
            case [str(uri), int(), [{"newText": str()}, *_] as edits]:  # The CSS server's command.
                return [DocumentChange(Location(uri), read_all(edits, TextEdit))]
        return self.edit.steps if self.edit else []


def listed(result: Any) -> list[Any]:
    """A result that may be one item, many or none."""
    return result if isinstance(result, list) else [result] if result else []


def read_all(result: Any, shape: type[T]) -> list[T]:
    """A result's items in a shape. Raises `msgspec.ValidationError` if they have another."""
    return msgspec.convert(listed(result), list[shape], strict=False)  # type: ignore[valid-type]
