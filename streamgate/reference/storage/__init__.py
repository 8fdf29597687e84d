"""A reference as a file, whole or as its changes."""
