"""Figures from the record: of one session for the report, and of many for `lsptape stats`."""
