"""Reaching a workspace's daemon. It runs at every agent step, so it imports next to nothing."""
