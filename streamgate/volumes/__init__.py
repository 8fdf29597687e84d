"""Rebuild the anatomy at a breathing state from views that were not acquired together."""
