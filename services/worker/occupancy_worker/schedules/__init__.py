"""The scheduler and the executor of schedule runs."""
