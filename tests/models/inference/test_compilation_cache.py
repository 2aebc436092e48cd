import subprocess
import sys

import pytest

from occupancy_models.inference.compilation_cache import enable_disk_cache

COMPILE_SCRIPT = """
import pathlib, sys, jax, numpy
import occupancy_models.inference.jax_config
from occupancy_models.inference.compilation_cache import enable_disk_cache, get_executable
enable_disk_cache(pathlib.Path(sys.argv[1]))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
def scale_values(factor, values): return factor * values
assert get_executable(scale_values, 2, numpy.ones(3))(numpy.ones(3)).sum() == 6
print(sum(hits))
"""


@pytest.mark.slow
def test_disk_cache_persists_across_processes_and_replaces_truncated_entries(tmp_path):
    def count_cache_hits():
        return int(subprocess.check_output([sys.executable, "-c", COMPILE_SCRIPT, tmp_path]))

    assert count_cache_hits() == 0
    entries = list(tmp_path.glob("*/*-cache"))
    assert count_cache_hits() == len(entries) > 0
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert count_cache_hits() == 0
    assert count_cache_hits() == len(entries)

    entries[0].parent.chmod(0o777)
    with pytest.raises(PermissionError, match="is writable by other users"):
        enable_disk_cache(tmp_path)
