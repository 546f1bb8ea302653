"""The pytest fixture for a server's authors. Every test run loads it, so it imports late."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .traffic.results import Verification


@pytest.fixture
def lsptape_verify(request: pytest.FixtureRequest) -> Callable[..., "Verification"]:
    """`lsptape_verify(cassette, command)` plays a recorded client against a server.

    It fails the test if an answer has changed. A relative path starts at the test's own folder.
    """

    def verify(
        cassette: str | Path,
        command: Sequence[str | Path],
        workspace: str | Path | None = None,
        *,
        ignore: Iterable[str] = (),
        server: str | None = None,
        timeout: float | None = None,
    ) -> "Verification":
        from ...replay.cassette.format import Cassette
        from ...replay.errors import LsptapeError
        from .traffic.verify import verify_server

        folder = request.path.parent
        try:
            found = verify_server(
                Cassette(folder / cassette),
                [*map(str, command)],
                None if workspace is None else folder / workspace,
                ignore=[ignore] if isinstance(ignore, str) else ignore,
                server=server,
                timeout=timeout,
            )
        except LsptapeError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if found.outcome == "different":
            title = f"{cassette}: different ({found.counts})"
            pytest.fail("\n".join([title, *found.lines()]), pytrace=False)
        return found

    return verify
