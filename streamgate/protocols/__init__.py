"""Bytes to frames and back: our wire format, OpenIGTLink and MRD."""
