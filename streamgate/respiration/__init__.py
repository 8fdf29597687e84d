"""One-dimensional signals: the frame interval, breaths, phase and forecast."""
