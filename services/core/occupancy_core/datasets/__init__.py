"""Stored datasets, external sources and snapshots."""
