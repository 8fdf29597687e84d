"""One module a format. Each has a `read` that returns the file's views as a list of Series."""
