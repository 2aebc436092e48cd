"""Times the phases of a fit and reports its progress."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from occupancy_models.inference.compilation_cache import compilation_statistics

# Receives the name of the phase and the completed fraction of the fit.
ProgressListener = Callable[[str, float], None]


class ProgressReporter:
    """Accumulates seconds per phase in `timings`, and sends non-decreasing progress to `listener`."""

    def __init__(self, listener: ProgressListener | None = None) -> None:
        self.timings: dict[str, float] = defaultdict(float)
        self._listener = listener
        self._phase = ""
        self._fraction = 0.0

    @contextmanager
    def time_phase(self, name: str) -> Iterator[None]:
        """Adds the elapsed time to the phase `name`, except compilation time, which goes to `compile`."""
        self._phase = name
        self.report_progress(self._fraction)
        start_time, initial_compile_seconds = time.perf_counter(), compilation_statistics.elapsed_seconds
        try:
            yield
        finally:
            compile_seconds = compilation_statistics.elapsed_seconds - initial_compile_seconds
            self.timings["compile"] += compile_seconds
            self.timings[name] += time.perf_counter() - start_time - compile_seconds

    def report_progress(self, fraction: float) -> None:
        self._fraction = max(self._fraction, fraction)
        if self._listener:
            self._listener(self._phase, self._fraction)
