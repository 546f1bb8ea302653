"""`lsptape verify`: a cassette's agent, or its client, run again on live servers."""
