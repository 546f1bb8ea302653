"""Finding secrets in text, and replacing them without moving a line or a column."""

import re
from collections.abc import Iterable

# Shorter values would match by chance, so they are masked only in their own field.
MIN_SECRET_LENGTH = 8

# Where a pattern has a group, the group is the secret.
TOKEN_SHAPES = (
    r"\bgh[pousr]_[A-Za-z0-9]{12,}",
    r"\bgithub_pat_\w{12,}",
    r"\bglpat-[\w-]{12,}",
    r"\bsk-[\w-]{16,}",
    r"\b[sr]k_(?:live|test)_\w{10,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{30,}",
    r"\bxox[abeprs]-[\w-]{10,}",
    r"\b(?:npm|hf)_[A-Za-z0-9]{30,}",
    r"\bpypi-[\w-]{30,}",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"PRIVATE KEY-----((?:[\sA-Za-z0-9+/=]|\\n){16,})",
    r"\bBearer +([\w.~+/-]{16,}=*)",
    r"://[^/\s:@]{1,100}:([^/\s@]{4,200})@",
    r"""(?i)(?:secret|token|passw(?:or)?d|api_?key)\w{0,20}["']?(?:: ?\w+)? ?[:=] ?["']([^"'\s]{8,})["']""",  # noqa: E501
)
SECRET_FIELD = re.compile(r"(?i)(?:secret|(?:auth|access|api|_)token|passw(?:or)?d|api_?key)$")

_FILLERS = {1: "x", 2: "×", 3: "█", 4: "🔒"}


class Secrets:
    """Learn from every text first: a value recognised in one place is then masked in all."""

    def __init__(self, patterns: Iterable[re.Pattern[str]] = ()) -> None:
        self._patterns = [*map(re.compile, TOKEN_SHAPES), *patterns]
        self._placeholders: dict[str, str] = {}
        self._everywhere: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._placeholders)

    def add(self, value: str) -> None:
        if len(value) >= MIN_SECRET_LENGTH:
            self._everywhere[value] = None

    def learn(self, text: str) -> None:
        for pattern in self._patterns:
            for match in pattern.finditer(text):
                self.add(match[match.lastindex or 0])

    def mask(self, text: str) -> str:
        for value in sorted((v for v in self._everywhere if v in text), key=len, reverse=True):
            text = text.replace(value, self.placeholder(value))
        for pattern in self._patterns[len(TOKEN_SHAPES) :]:  # A user's pattern may match less.
            text = pattern.sub(self._mask_match, text)
        return text

    def placeholder(self, value: str) -> str:
        """Distinct for each value; as long as it in characters, code units and lines."""
        if value not in self._placeholders:
            number = len(self._placeholders) + 1
            label = f"MASKED{number}" if len(value) >= len(f"MASKED{number}") else str(number)
            letters = iter(label)
            self._placeholders[value] = "".join(
                character
                if character in "\r\n"
                else next(letters, "x")
                if character.isascii()
                else _FILLERS[len(character.encode())]
                for character in value
            )
        return self._placeholders[value]

    def _mask_match(self, match: re.Match[str]) -> str:
        secret = match[match.lastindex or 0]
        return match[0].replace(secret, self.placeholder(secret)) if secret else match[0]
