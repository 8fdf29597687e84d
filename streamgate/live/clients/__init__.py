"""Programs that talk to a running service."""
