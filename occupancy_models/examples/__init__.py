"""Bundled example datasets, simulated by examples/simulate.py in the repository."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class ExampleDataset:
    name: str
    summary: str
    layout: dict[str, Any]

    @property
    def tables(self) -> dict[str, bytes]:
        """CSV file contents by table role."""
        paths = sorted((files(__name__) / self.name).iterdir(), key=str)
        return {path.name.removesuffix(".csv"): path.read_bytes() for path in paths}


EXAMPLE_DATASETS = {
    example.name: example
    for example in (
        ExampleDataset("wren", "One species, on four visits to each of 200 sites.", {"responses": "wren"}),
        ExampleDataset("woodland", "A community of ten birds at 120 sites.", {"responses": "robin:hawfinch"}),
        ExampleDataset(
            "otter",
            "Detection counts from repeated searches of 240 river reaches.",
            {"responses": "otter", "trials": "searches"},
        ),
        ExampleDataset(
            "skylark", "Ten years of monitoring at 80 sites.", {"responses": "skylark", "season": "year"}
        ),
    )
}
