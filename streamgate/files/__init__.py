"""Readers and writers of scans, tables and recordings."""
