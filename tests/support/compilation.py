"""The compilation cache that all test processes and test deployments of a checkout share."""

from pathlib import Path

CACHE_DIRECTORY = Path(__file__).parents[2] / ".compilation_cache"
# Background compilation would take the cores from the tests.
FAST_STARTUP_SETTINGS = {"cache_dir": CACHE_DIRECTORY, "compile_ahead": False}
