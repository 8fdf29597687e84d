"""Readers, recordings and exports."""
