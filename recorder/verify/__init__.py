"""`lsptape verify`: the agent's side of a cassette, run again on live servers."""
