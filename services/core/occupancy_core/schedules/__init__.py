"""Schedule definitions, runs, run leases and retention."""
