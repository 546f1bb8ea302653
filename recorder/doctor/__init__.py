"""Finds out whether each server works, by having it look for a planted error."""
