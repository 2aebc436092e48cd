"""The labelled quantities that a fit reports, as functions of the model's parameters."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Self

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.parameter_layout import RandomEffectBlocks
from occupancy_models.results.schema import ParameterKind
from occupancy_models.spec.formula import INTERCEPT
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.random_effects import RandomEffects
from occupancy_models.terms.species import SPECIES_GROUP


@dataclass(frozen=True)
class ParameterLabel:
    """Identifies a reported quantity. Fields named as in ParameterSummary are copied to it."""

    variable: str
    kind: ParameterKind
    predictor: str | None = None
    term: str | None = None
    species: str | None = None
    group: str | None = None
    level: str | None = None
    is_indexed_by_species: bool = False  # whether `name` includes the species

    @property
    def name(self) -> str:
        """`variable[indices]`, the notation of R's posterior package and ArviZ for an array element."""
        indices = [self.species if self.is_indexed_by_species else None, self.level, self.term]
        return f"{self.variable}[{','.join(filter(None, indices))}]" if any(indices) else self.variable


# Labels, and the function from (..., parameters) to their (..., labels) values.
QuantityBlock = tuple[list[ParameterLabel], Callable[[FloatArray], FloatArray]]


@dataclass(frozen=True, eq=False)
class ReportedQuantities:
    labels: list[ParameterLabel]
    functions: Sequence[Callable[[FloatArray], FloatArray]]
    selection_mask: BoolArray  # (quantities,): slopes subject to variable selection

    @classmethod
    def from_model(cls, model: PreparedModel) -> Self:
        labels = [
            ParameterLabel(predictor, ParameterKind.COEFFICIENT, predictor, term)
            for predictor, term in model.coefficient_labels
        ]
        quantity_blocks: list[QuantityBlock] = [(labels, partial(_compute_coefficients, model))]
        if model.selection_candidates:
            quantity_blocks.append(_build_inclusion_block(model))
        if model.species_term:
            quantity_blocks += _build_species_blocks(model)
        prefixes = {f"{predictor.name}_{SPECIES_GROUP}" for predictor in model.predictors}
        for predictor, term in model.group_terms:
            prefix = re.sub(r"\W+", "_", f"{predictor.name}_{term.design.name}").strip("_")
            while prefix in prefixes:
                prefix += "_"
            prefixes.add(prefix)
            quantity_blocks += _build_group_blocks(model, prefix, term)

        labels = [label for block_labels, _ in quantity_blocks for label in block_labels]
        if not model.species_term:
            is_unpooled = model.request.model.pooling == "none"
            labels = [
                replace(label, species=model.species[0], is_indexed_by_species=is_unpooled)
                for label in labels
            ]
        if model.is_augmented:
            labels.append(ParameterLabel("total_species", ParameterKind.TOTAL_SPECIES))
        selection_mask = np.zeros(len(labels), dtype=bool)
        if model.selection_candidates:
            selection_mask[: len(model.coefficient_labels)] = model.selection_candidates.coefficient_mask.any(
                axis=0
            )
        return cls(labels, [function for _, function in quantity_blocks], selection_mask)

    @cached_property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    def get_kind_mask(self, *kinds: ParameterKind) -> BoolArray:
        return np.array([label.kind in kinds for label in self.labels])

    def compute_values(self, parameters: FloatArray, membership: BoolArray | None = None) -> FloatArray:
        """Map (..., parameters) to (..., quantities). Data augmentation needs (..., species) `membership`."""
        values = [function(parameters) for function in self.functions]
        if membership is not None:
            values.append(np.sum(membership, -1, np.float64, keepdims=True))
        return np.concatenate(values, axis=-1, dtype=np.float64)


def _compute_coefficients(model: PreparedModel, parameters: FloatArray) -> FloatArray:
    return model.joint_coefficient_transform.compute_coefficients(
        parameters[..., : len(model.coefficient_labels)]
    )


def _build_inclusion_block(model: PreparedModel) -> QuantityBlock:
    assert model.selection_candidates
    terms = model.selection_candidates.terms
    first_coefficient_indices = model.selection_candidates.coefficient_mask.argmax(axis=1)
    labels = [
        ParameterLabel(
            f"{candidate.predictor}_inclusion", ParameterKind.INCLUSION, candidate.predictor, candidate.term
        )
        for candidate in terms
    ]
    return labels, lambda parameters: parameters[..., first_coefficient_indices] != 0


def _build_species_blocks(model: PreparedModel) -> Iterator[QuantityBlock]:
    assert model.species_term
    species_term, blocks, species_count = (
        model.species_term,
        model.get_blocks(model.species_term.random_effects),
        len(model.species),
    )
    effects, order = species_term.random_effects, np.argsort(species_term.column_order)
    targets = [effects.columns[index].prior_target for index in order]
    labels = [
        ParameterLabel(
            f"{target.predictor}_{SPECIES_GROUP}_sd",
            ParameterKind.SD,
            target.predictor,
            target.name,
            group=SPECIES_GROUP,
        )
        for target in targets
    ]
    yield (
        labels,
        lambda parameters: _compute_sds(compute_covariance_factors(effects, blocks, parameters))[..., order],
    )
    if blocks.partial_correlation.size:
        # Reported as parameterised: between the intercepts at the covariate means, unless priors are
        # specified for their standard deviations.
        label = ParameterLabel(
            f"{SPECIES_GROUP}_correlation", ParameterKind.CORRELATION, term=INTERCEPT, group=SPECIES_GROUP
        )
        yield [label], lambda parameters: parameters[..., blocks.partial_correlation.indices]

    shift = np.concatenate(
        [
            transform.shift[: len(predictor.matrix.column_names)]
            for predictor, transform in zip(model.predictors, model.coefficient_transforms, strict=True)
        ]
    )

    def compute_species_coefficients(parameters: FloatArray) -> FloatArray:
        means = np.tensordot(
            parameters[..., : len(model.coefficient_labels)],
            species_term.mean_weights[:species_count],
            axes=(-1, -1),
        )
        coefficients = (
            means + parameters[..., blocks.values.indices[:, :species_count, 0].T]
        ) @ effects.to_original_scale[order].T + shift
        return _flatten_last_axes(coefficients, 2)

    yield (
        [
            ParameterLabel(
                f"{target.predictor}_{SPECIES_GROUP}",
                ParameterKind.SPECIES,
                target.predictor,
                target.name,
                name,
                is_indexed_by_species=True,
            )
            for name, target in product(model.species, targets)
        ],
        compute_species_coefficients,
    )


def _build_group_blocks(model: PreparedModel, prefix: str, prepared: PreparedTerm) -> Iterator[QuantityBlock]:
    term, effects, design = prepared.term, prepared.random_effects, prepared.design
    blocks = model.get_blocks(effects)
    build_label = partial(
        ParameterLabel, predictor=effects.columns[0].prior_target.predictor, group=design.name
    )
    names: Sequence[str | None] = design.coefficients if term.has_labelled_levels else [None]
    yield (
        [build_label(f"{prefix}_sd", ParameterKind.SD, term=name) for name in names],
        lambda parameters: _compute_sds(compute_covariance_factors(effects, blocks, parameters)),
    )
    if blocks.range.size:
        yield (
            [build_label(f"{prefix}_range", ParameterKind.RANGE)],
            lambda parameters: parameters[..., blocks.range.indices],
        )
    offsets = np.cumsum(
        [0, *(covariance_block.column_count for covariance_block in effects.covariance_blocks)]
    )
    pairs = [
        offset + np.array(pair)
        for offset, covariance_block in zip(offsets, effects.covariance_blocks, strict=False)
        for pair in covariance_block.correlation_indices
    ]

    def compute_correlations(parameters: FloatArray) -> FloatArray:
        factors = compute_covariance_factors(effects, blocks, parameters)
        factors = factors / _compute_sds(factors)[..., None]
        rows, columns = np.transpose(pairs)
        products: FloatArray = np.sum(factors[..., rows, :] * factors[..., columns, :], axis=-1)
        return products

    if pairs:
        pair_names = [f"{names[column]}, {names[row]}" for row, column in pairs]
        yield (
            [
                build_label(f"{prefix}_correlation", ParameterKind.CORRELATION, term=pair_name)
                for pair_name in pair_names
            ],
            compute_correlations,
        )

    species = model.species if design.by_species else (None,)

    def compute_level_effects(parameters: FloatArray) -> FloatArray:
        values = (
            parameters[..., blocks.values.indices[:, : len(species)].transpose(1, 2, 0)]
            @ effects.to_original_scale.T
        )
        return _flatten_last_axes(term.compute_reported_effects(values), 3)

    yield (
        [
            build_label(
                f"{prefix}_{term.effect_name}",
                ParameterKind.EFFECT,
                term=name,
                species=species_name,
                level=":".join(level),
                is_indexed_by_species=design.by_species,
            )
            for species_name, level, name in product(species, design.levels, names)
        ],
        compute_level_effects,
    )


def compute_covariance_factors(
    effects: RandomEffects, blocks: RandomEffectBlocks, parameters: FloatArray
) -> FloatArray:
    """Return (..., columns, columns) factors of the random effects' covariance on the original scale."""
    sds = parameters[..., blocks.scale.indices] ** [column.scale_power for column in effects.columns]
    sds *= [column.scale_factor for column in effects.columns]
    cholesky_factor = np.tile(np.eye(len(effects.columns)), (*sds.shape[:-1], 1, 1))
    offset, partial_correlations = (
        0,
        iter(np.moveaxis(parameters[..., blocks.partial_correlation.indices], -1, 0)),
    )
    for covariance_block in effects.covariance_blocks:
        for row, entries in enumerate(
            covariance_block.compute_cholesky_factor(partial_correlations)
            if covariance_block.is_correlated
            else (),
            offset,
        ):
            for column, entry in enumerate(entries, offset):
                cholesky_factor[..., row, column] = entry
        offset += covariance_block.column_count
    factors: FloatArray = effects.to_original_scale @ (sds[..., None] * cholesky_factor)
    return factors


def _compute_sds(factors: FloatArray) -> FloatArray:
    sds: FloatArray = np.linalg.norm(factors, axis=-1)
    return sds


def _flatten_last_axes(values: FloatArray, axis_count: int) -> FloatArray:
    return values.reshape(*values.shape[:-axis_count], -1)
