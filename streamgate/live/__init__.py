"""The service, its clients, its sources and its outputs."""
