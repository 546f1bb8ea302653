"""Whether a server that answers pulls also pushes findings that its pulls lack.

No capability says so, so it is learnt from what the server does.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from ...replay.model.events import Json

# How long a check that is not hurried waits for a push that may follow its pull.
PUSH_SECONDS = 1.0


@dataclass
class _File:
    pulled_version: int = 0
    pushed_version: int = 0
    # Of all its pulls so far: a push that lags behind them adds nothing.
    pulled_messages: set[str] = field(default_factory=set)
    pushed: list[Json] = field(default_factory=list)


class ExtraPushes:
    def __init__(self) -> None:
        # False once a push has been awaited in vain, until the next one comes.
        self.expected = True
        # A push has had a finding that no pull gave, so each result needs both.
        self.needed = False
        self._files = defaultdict[str, _File](_File)

    def on_pull(self, path: str, version: int, diagnostics: list[Json]) -> None:
        file = self._files[path]
        file.pulled_version = version
        file.pulled_messages |= _messages(diagnostics)
        self._compare(file)

    def on_push(self, path: str, version: int, diagnostics: list[Json]) -> bool:
        """Returns whether the push outdates a result that was pulled before it came."""
        file, self.expected = self._files[path], True
        is_repeat = (file.pushed_version, file.pushed) == (version, diagnostics)
        file.pushed_version, file.pushed = version, diagnostics
        self._compare(file)
        return self.needed and file.pulled_version == version and not is_repeat

    def _compare(self, file: _File) -> None:
        if file.pulled_version == file.pushed_version:
            self.needed |= not file.pulled_messages.issuperset(_messages(file.pushed))


def _messages(diagnostics: list[Json]) -> set[str]:
    return {str(each.get("message")) for each in diagnostics if isinstance(each, dict)}
