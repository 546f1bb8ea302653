"""Failures that a user can act on. Each message is one line that names the cause."""


class LsptapeError(Exception):
    exit_code = 1


class UsageError(LsptapeError):
    exit_code = 2


class UnreadableTape(LsptapeError):
    """A cassette or log that is missing, damaged, incomplete or from a newer format."""

    exit_code = 3
