"""Readers that convert the bytes of each file format to raw tables of text."""
