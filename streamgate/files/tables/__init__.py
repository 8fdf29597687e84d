"""CSV files of times and values."""
