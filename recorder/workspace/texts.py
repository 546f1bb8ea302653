"""Files' texts, kept in memory."""

from collections.abc import Iterator, MutableMapping

import zstandard


class Texts(MutableMapping[str, str | None]):
    """Texts by path, compressed. None stands for a file that is missing or unreadable."""

    def __init__(self) -> None:
        self._packed: dict[str, bytes | None] = {}

    def __getitem__(self, path: str) -> str | None:
        packed = self._packed[path]
        return None if packed is None else zstandard.decompress(packed).decode()

    def __setitem__(self, path: str, text: str | None) -> None:
        self._packed[path] = None if text is None else zstandard.compress(text.encode(), 1)

    def __delitem__(self, path: str) -> None:
        del self._packed[path]

    def __contains__(self, path: object) -> bool:
        return path in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._packed))  # Another thread may add one meanwhile.

    def __len__(self) -> int:
        return len(self._packed)
