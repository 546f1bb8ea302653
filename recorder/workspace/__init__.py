"""The files of a workspace: what changed, what they held before, and who imports whom."""
