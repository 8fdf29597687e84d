"""Readers of breathing traces from belts, markers and navigators."""
