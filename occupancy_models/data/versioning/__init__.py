"""Edits and diffs of datasets."""
