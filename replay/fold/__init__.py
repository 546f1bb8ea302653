"""The pure fold: events in, decisions and answers out. Live sessions and replays both run it."""
