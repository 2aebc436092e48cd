"""Runs queued jobs in a supervised compute process."""
