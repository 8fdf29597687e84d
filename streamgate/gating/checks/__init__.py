"""One check to a file. `gating.verdict` gives their order."""
