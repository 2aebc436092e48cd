"""Progress callbacks, and the default progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# Called with the phase and the completed fraction, from 0 to 1.
ProgressCallback = Callable[[str, float], None]

PROGRESS_STEP_COUNT = 1000
# No bar is shown for work that finishes sooner.
DISPLAY_DELAY_SECONDS = 0.5


@contextmanager
def track_progress(progress: bool | ProgressCallback | None) -> Iterator[ProgressCallback]:
    """Yield `progress` if callable, else a callback for a bar. None shows it in a terminal or notebook."""
    if callable(progress):
        yield progress
        return
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    bar_format = "{desc:14}{percentage:3.0f}% {bar:30} {elapsed}"
    with tqdm(
        total=PROGRESS_STEP_COUNT,
        disable=not progress,
        leave=False,
        delay=DISPLAY_DELAY_SECONDS,
        miniters=0,
        bar_format=bar_format,
    ) as bar:

        def update_bar(phase: str, fraction: float) -> None:
            bar.set_description_str(phase, refresh=False)
            bar.update(round(fraction * PROGRESS_STEP_COUNT) - bar.n)

        yield update_bar
