"""From pixels to numbers: binning, features, registration and appearance."""
