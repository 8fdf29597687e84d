"""The steps of a fit. `fitting` gives their order."""
