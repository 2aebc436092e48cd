"""Adapts jump proposals to each independent block's heavy tails, conditional on the other parameters."""

from dataclasses import dataclass, replace

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.inference.mcmc.chains import AdaptationState
from occupancy_models.inference.mcmc.mode_jumping import JumpProposals
from occupancy_models.inference.target import TargetDensity

# In standard deviations from the mode. Jitter in the jump length covers the gaps between these distances.
JUMP_DISTANCES = (3.5, 6, 10)
JUMP_LENGTH_JITTER = 0.3
RANDOM_START_COUNT = 4
ASCENT_ITERATION_COUNT = 30
# Tails tend to be wide, so one whose log density is this far below the mode's may still have mass.
MAX_LOG_DENSITY_DROP = 10


def adapt_jump_proposals(adaptation: AdaptationState, rng: np.random.Generator) -> AdaptationState:
    """Returns `adaptation` with new jump proposals, or unchanged if its target has no independent blocks."""
    target = adaptation.target
    if target.hierarchy is None or (block_index := target.hierarchy.independent_block_index) is None:
        return adaptation
    coordinates = next(
        _BlockCoordinates(target, adaptation.centre, level_index.block_indices[0], level.block_factors[0])
        for level_index, level in zip(target.hierarchy.metric_levels, adaptation.metric.levels, strict=True)
        if block_index[level_index.block_indices].min() >= 0
    )
    modes, mode_log_densities = coordinates.maximise_log_densities(np.zeros(coordinates.block_indices.shape))
    coordinates = replace(coordinates, origin=coordinates.unwhiten_points(modes))

    assert adaptation.warmup_positions is not None
    warmup_points = coordinates.whiten_positions(adaptation.warmup_positions)
    all_blocks = np.arange(len(modes))
    farthest_points = warmup_points[np.linalg.norm(warmup_points, axis=-1).argmax(axis=0), all_blocks]
    distances = np.outer(JUMP_DISTANCES, np.ones(len(modes)))
    # A chain may have visited a mode beyond the largest distance.
    distances[-1] = np.maximum(distances[-1], np.linalg.norm(farthest_points, axis=-1))

    shifts, best_points = [], farthest_points
    for distance in distances:
        random_points = rng.normal(size=(RANDOM_START_COUNT // 2, *modes.shape))
        results = [
            coordinates.maximise_log_densities(initial_points, distance[:, None])
            for initial_points in (*random_points, *-random_points, farthest_points, best_points)
        ]
        optima, log_densities = (np.array(values) for values in zip(*results, strict=True))
        best_points = optima[log_densities.argmax(axis=0), all_blocks]
        # A normal log density would drop by distance**2 / 2, twice this threshold.
        max_drop = np.minimum(MAX_LOG_DENSITY_DROP, distance**2 / 4)
        is_heavy_tailed = mode_log_densities - log_densities.max(axis=0) < max_drop
        if is_heavy_tailed.any():
            destination = coordinates.unwhiten_points(best_points * is_heavy_tailed[:, None])
            shifts.append(destination - coordinates.origin)
    return replace(adaptation, jump_proposals=JumpProposals(coordinates.origin, shifts, JUMP_LENGTH_JITTER))


@dataclass(frozen=True, eq=False)
class _BlockCoordinates:
    """Whitened coordinates about `origin`. Points have shape (blocks, block size), in standard deviations."""

    target: TargetDensity
    origin: FloatArray
    block_indices: IntArray  # (blocks, block size)
    block_factors: FloatArray  # (blocks, block size, block size)

    def unwhiten_points(self, points: FloatArray) -> FloatArray:
        position = self.origin.copy()
        position[self.block_indices] += (self.block_factors @ points[..., None])[..., 0]
        return position

    def whiten_positions(self, positions: FloatArray) -> FloatArray:
        displacements = (positions - self.origin)[:, self.block_indices]
        points: FloatArray = np.einsum("pij,dpj->dpi", np.linalg.inv(self.block_factors), displacements)
        return points

    def maximise_log_densities(
        self, points: FloatArray, radius: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Returns each block's maximiser, on the sphere of `radius` if there is one, and its log density.

        Gradient ascent uses a step size per block, which a joint optimiser would not allow.
        """
        log_densities, gradients = np.full(len(points), -np.inf), np.zeros_like(points)
        step_sizes = np.full((len(points), 1), 0.5)
        for _ in range(ASCENT_ITERATION_COUNT):
            candidates = points + step_sizes * gradients
            if radius is not None:
                candidates *= radius / np.linalg.norm(candidates, axis=1, keepdims=True)
            candidate_log_densities, full_gradient = self.target.compute_block_log_densities(
                self.unwhiten_points(candidates)
            )
            is_improved = (candidate_log_densities > log_densities)[:, None]
            points = np.where(is_improved, candidates, points)
            log_densities = np.fmax(candidate_log_densities, log_densities)
            gradients = np.where(
                is_improved,
                (full_gradient[self.block_indices][:, None] @ self.block_factors)[:, 0],
                gradients,
            )
            if radius is not None:
                gradients -= points * np.sum(points * gradients, axis=1, keepdims=True) / radius**2
            step_sizes *= np.where(is_improved, 1.3, 0.4)
        return points, log_densities
