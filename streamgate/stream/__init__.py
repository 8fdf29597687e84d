"""The wire format, its clients, the service loop and the scanner bridges."""
