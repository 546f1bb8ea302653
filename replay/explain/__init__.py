"""Questioning a tape: why, and what was so at any event."""
