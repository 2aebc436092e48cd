"""Exports a fit's draws and parameter table as NetCDF, Parquet or CSV."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from occupancy_models.data.csv_escaping import serialise_csv
from occupancy_models.errors import ErrorDetail, InputError, suggest_name
from occupancy_models.results.schema import FitResult
from occupancy_models.results.stored_fit import DRAWS_KEY, StoredFit


@dataclass(frozen=True)
class DrawFormat:
    media_type: str
    extension: str
    serialise_draws: Callable[[StoredFit], bytes]


def export_parameters_csv(result: FitResult) -> bytes:
    return serialise_csv(pa.Table.from_pylist([row.model_dump(mode="json") for row in result.parameters]))


def select_fit_for_export(fit: StoredFit, species: str | None) -> StoredFit:
    """Return the whole fit if `species` is None, else that species' fit from a fit without pooling."""
    if species is None:
        return fit.concatenate_species_draws()
    if species not in (species_fits := fit.species_fits):
        message = "No species with this name was fitted independently."
        advice = (
            suggest_name(species, list(species_fits))
            if species_fits
            else "Omit species, which applies only to fits without pooling."
        )
        raise InputError(ErrorDetail(field="species", value=species, message=message, advice=advice))
    return species_fits[species]


def _serialise_netcdf(fit: StoredFit) -> bytes:
    """Use ArviZ's layout: a parameter `name[indices]` is an element of the variable `name`."""
    # Imported lazily because xarray imports pandas, which would slow API start-up.
    import xarray as xr

    draws, provenance = fit.arrays[DRAWS_KEY], fit.result.provenance
    sample_coordinates = {"chain": np.arange(draws.shape[0]), "draw": np.arange(draws.shape[1])}
    posterior = xr.Dataset(
        coords=sample_coordinates,
        attrs={
            "inference_library": "occupancy",
            "inference_library_version": provenance.versions["occupancy"],
            "provenance": provenance.model_dump_json(),
            "verdict": fit.result.verdict.model_dump_json(),
        },
    )
    variables: dict[str, list[int]] = {}
    for index, row in enumerate(fit.result.parameters):
        variables.setdefault(row.name.partition("[")[0], []).append(index)
    has_multiple_species = len({row.species for row in fit.result.parameters}) > 1
    dimension_fields = ("species", "level", "term") if has_multiple_species else ("level", "term")
    for variable, indices in variables.items():
        coordinates = {}
        label_indices: list[Any] = []  # one list of indices per dimension
        for field in dimension_fields:
            labels = [getattr(fit.result.parameters[index], field) for index in indices]
            if labels[0] is not None:
                index_by_label = {
                    label: label_index for label_index, label in enumerate(dict.fromkeys(labels))
                }
                coordinates[field if field == "species" else f"{variable}_{field}"] = list(index_by_label)
                label_indices.append([index_by_label[label] for label in labels])
        # Independently fitted species may lack a level that other species have.
        values = np.full((*draws.shape[:2], *map(len, coordinates.values())), np.nan)
        values[:, :, *label_indices] = draws[..., indices if label_indices else indices[0]]
        posterior[variable] = xr.DataArray(values, sample_coordinates | coordinates)
    statistics = {name: (list(sample_coordinates), values) for name, values in fit.sampler_statistics.items()}
    tree = xr.DataTree.from_dict(
        {"posterior": posterior, "sample_stats": xr.Dataset(statistics, sample_coordinates)}
    )
    return bytes(tree.to_netcdf(engine="h5netcdf"))


def _build_table_serialiser(
    write_table: Callable[[pa.Table, io.BytesIO], None],
) -> Callable[[StoredFit], bytes]:
    """Return a serialiser for the draws_df layout of R's posterior package, with 1-based indices."""

    def serialise_draws(fit: StoredFit) -> bytes:
        draws = fit.arrays[DRAWS_KEY]
        draw_index = np.arange(draws.shape[0] * draws.shape[1], dtype=np.int32)
        chain, iteration = np.divmod(draw_index, draws.shape[1])
        columns = {".chain": chain + 1, ".iteration": iteration + 1, ".draw": draw_index + 1}
        columns |= {row.name: draws[..., index].ravel() for index, row in enumerate(fit.result.parameters)}
        output = io.BytesIO()
        write_table(pa.table(columns), output)
        return output.getvalue()

    return serialise_draws


DRAW_FORMATS = {
    "netcdf": DrawFormat("application/x-netcdf", "nc", _serialise_netcdf),
    "parquet": DrawFormat(
        "application/vnd.apache.parquet", "parquet", _build_table_serialiser(pyarrow.parquet.write_table)
    ),
    "csv": DrawFormat("text/csv", "csv", _build_table_serialiser(pyarrow.csv.write_csv)),
}
