"""The rule settings: what `rules.json` and `replay --rule` change."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ..errors import UsageError
from .diagnostic import ERROR, HINT, INFO, WARNING

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
# Room for a header, one row and a footer.
BlockSize = Annotated[int, Meta(ge=200)]

_SEVERITIES = {"error": ERROR, "warning": WARNING, "info": INFO, "hint": HINT}
_SWITCH_WORDS = {"on": "true", "yes": "true", "off": "false", "no": "false"}


class Presentation(Struct, frozen=True):
    """Settings that never change what a server is asked, so a replay may vary them."""

    min_severity: Literal["error", "warning", "info", "hint"] = "warning"
    dedup: bool = True
    only_new: bool = False
    hold_until_stop: bool = False
    max_per_file: Positive = 10
    max_per_delivery: Positive = 30
    max_old_per_file: Count = 3
    max_characters: BlockSize = 3000
    max_bytes: BlockSize = 9000
    max_message: Positive = 300
    max_rows: Positive = 50
    max_actions: Count = 10
    max_preview: Positive = 200

    @property
    def lowest_severity(self) -> int:
        return _SEVERITIES[self.min_severity]


class RuleSettings(Presentation, frozen=True):
    """All settings. Those added here decide what is asked, and for how long."""

    max_files: Positive = 5
    max_importers: Count = 64
    edit_timeout_ms: Count = 4000
    turn_timeout_ms: Count = 1000
    check_timeout_ms: Count = 12000
    stop_timeout_ms: Count = 10000
    sweep_timeout_ms: Count = 110_000
    request_timeout_ms: Positive = 15000

    def changed(self, values: Mapping[str, Any]) -> "RuleSettings":
        for key in values.keys() - self.__struct_fields__:
            known = get_close_matches(key, self.__struct_fields__) or self.__struct_fields__
            raise UsageError(f"unknown rule {key!r}; try {', '.join(known)}")
        try:
            return msgspec.convert(
                msgspec.structs.asdict(self) | dict(values), RuleSettings, strict=False
            )
        except msgspec.ValidationError as error:
            raise UsageError(f"bad rule value: {error}") from None


def what_if(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Validates overrides for a replay, which cannot invent what a server would have said."""
    rules = RuleSettings().changed(overrides)
    for key in overrides.keys() - Presentation.__struct_fields__:
        raise UsageError(
            f"rule {key!r} changes what a server is asked, so a replay cannot vary it; "
            "set it in rules.json and run `lsptape verify`"
        )
    return {key: getattr(rules, key) for key in overrides}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.lower().partition("=")
        if not equals:
            raise UsageError(f"expected KEY=VALUE, got {assignment!r}")
        overrides[key.strip()] = _SWITCH_WORDS.get(value.strip(), value.strip())
    return what_if(overrides)
