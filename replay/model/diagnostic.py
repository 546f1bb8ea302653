"""A diagnostic as lsptape speaks of it, and the verdicts that it can get."""

from enum import StrEnum

from msgspec import Struct

ERROR, WARNING, INFO, HINT = 1, 2, 3, 4
SEVERITY_NAMES = {ERROR: "Error", WARNING: "Warning", INFO: "Info", HINT: "Hint"}


class Diagnostic(Struct, frozen=True, omit_defaults=True, cache_hash=True, gc=False):
    """Positions are 1-based and count characters.

    `id` lasts for as long as the server keeps reporting the problem, even as its lines shift.
    """

    line: int
    character: int
    end_line: int
    end_character: int
    severity: int
    source: str
    code: str
    message: str
    id: int = 0

    @property
    def cause(self) -> tuple[int, str, str, str]:
        """What it has in common with the same problem in another place."""
        return self.severity, self.source, self.code, self.message


class Verdict(StrEnum):
    # What became of a diagnostic.
    READ_ONLY = "read_only"
    OUT_OF_SCOPE = "out_of_scope"
    STALE = "stale"
    INVALIDATED = "invalidated"
    RESOLVED = "resolved"
    BELOW_SEVERITY = "below_severity"
    DUPLICATE = "duplicate"
    REDUNDANT = "redundant"
    OVER_BUDGET = "over_budget"
    HELD = "held"
    PENDING = "pending"
    INJECTED = "injected"
    UNCONFIRMED = "unconfirmed"
    # Why a file has no diagnostic to speak of.
    CLEAN = "clean"
    UNHARMED = "unharmed"
    UNAFFECTED = "unaffected"
    NOT_REACHED = "not_reached"
    NO_SERVER = "no_server"
    EXCLUDED = "excluded"
    SERVER_COLD = "server_cold"
    SERVER_FAILED = "server_failed"
    TIMED_OUT = "timed_out"
    TOO_LARGE = "too_large"
    DISABLED = "disabled"
    NOT_RECORDED = "not_recorded"
    NEVER_SEEN = "never_seen"
