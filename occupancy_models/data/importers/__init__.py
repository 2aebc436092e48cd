"""Importers that convert long, wide and record tables to a Survey."""
