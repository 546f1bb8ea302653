"""Results that rest on others: `unchanged` reports, token deltas and partial results."""

from typing import Any

from ..model.events import Json
from ..protocol.sync import PULL
from ..protocol.uris import document_uri
from .paths import PathNames

WORKSPACE_PULL = "workspace/diagnostic"
FULL_TOKENS = "textDocument/semanticTokens/full"
TOKEN_DELTA = f"{FULL_TOKENS}/delta"

# What a request says that its client holds: by file, the id and the content if that is known.
Held = dict[str, tuple[str, list[Any] | None]]
# The content of results: by whether they are tokens, their file, and their id.
Contents = dict[tuple[bool, str, str], list[Any]]


class Unknown(Exception):
    """A result rests on one that was never seen, or belies one that was."""


class ResultsHeld:
    """The results with an id that one client has been given."""

    def __init__(self, paths: PathNames) -> None:
        self._paths = paths
        self.contents: Contents = {}
        self._new: Contents = {}
        self._uris: dict[str, str] = {}

    def named_by(self, request: Json) -> Held:
        match request.get("params"):
            case {"previousResultId": str(previous), "textDocument": {"uri": str(uri)}}:
                named = [{"uri": uri, "value": previous}]
            case {"previousResultIds": list(named)}:
                pass
            case _:
                return {}
        held: Held = {}
        for each in named:
            match each:
                case {"uri": str(uri), "value": str(previous)}:
                    self._uris[path := self._paths.of(uri)] = uri
                    key = request["method"] == TOKEN_DELTA, path, self._paths.in_text(previous)
                    held[path] = key[2], self.contents.get(key)
        return held

    def complete(
        self, request: Json, held: Held, result: Any, is_cancelled: bool
    ) -> tuple[Any, Contents]:
        """The result as a client that holds nothing needs it, and what is held from now on."""
        self._new = {}
        whole = self._whole(request, held, result)
        # pyright answers a cancelled pull with no items, under the id of its last report.
        if is_cancelled and any(self.contents.get(k, new) != new for k, new in self._new.items()):
            raise Unknown
        self.contents |= self._new
        return whole, self._new

    def _whole(self, request: Json, held: Held, result: Any) -> Any:
        if not isinstance(result, dict):
            return result
        uri = document_uri(request) or ""
        if request["method"] in (FULL_TOKENS, TOKEN_DELTA):
            return self._tokens(uri, held, result)
        if request["method"] == PULL:
            whole = self._report(uri, held, result)
            if isinstance(related := result.get("relatedDocuments"), dict):
                reports = {at: self._report(at, held, each) for at, each in related.items()}
                whole = whole | {"relatedDocuments": reports}
            return whole
        if request["method"] == WORKSPACE_PULL and isinstance(result.get("items"), list):
            # A server may leave out a file that has not changed.
            said: dict[str, Json] = {
                path: {"uri": self._uris[path], "version": None, "kind": "unchanged"}
                for path in held
            }
            said |= {self._paths.of(each["uri"]): each for each in result["items"]}
            return result | {"items": [self._report(r["uri"], held, r) for r in said.values()]}
        return result

    def _report(self, uri: str, held: Held, report: Json) -> Json:
        if report.get("kind") == "unchanged":
            report = report | {"kind": "full", "items": self._base(uri, held)}
        return self._kept(False, uri, report, report.get("items"))

    def _tokens(self, uri: str, held: Held, result: Json) -> Json:
        if "edits" in result:
            data = self._base(uri, held).copy()
            for edit in sorted(result["edits"], key=lambda edit: -edit["start"]):
                data[edit["start"] : edit["start"] + edit["deleteCount"]] = edit.get("data") or []
            result = {key: value for key, value in result.items() if key != "edits"}
            result["data"] = data
        return self._kept(True, uri, result, result.get("data"))

    def _base(self, uri: str, held: Held) -> list[Any]:
        _, content = held.get(self._paths.of(uri), ("", None))
        if content is None:
            raise Unknown
        return content

    def _kept(self, is_tokens: bool, uri: str, result: Json, content: Any) -> Json:
        if isinstance(name := result.get("resultId"), str) and isinstance(content, list):
            self._new[is_tokens, self._paths.of(uri), self._paths.in_text(name)] = content
        return result


def joined(earlier: Any, later: Any) -> Any:
    """Two parts of one result, as one."""
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: joined(earlier.get(key), later.get(key)) for key in earlier | later}
    if isinstance(earlier, dict) and isinstance(later, list):  # A completion list, then its items.
        return joined(earlier, {"items": later})
    return earlier if later is None else later
