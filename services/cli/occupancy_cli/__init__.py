"""The `occupancy` command-line interface."""
