"""Maps the syntax of a formula to the kinds of term."""

from typing import Any

from occupancy_models.spec.formula import Formula
from occupancy_models.spec.formula_parser import Call
from occupancy_models.terms.base import Term
from occupancy_models.terms.gaussian_process import GaussianProcessTerm
from occupancy_models.terms.group import GroupTerm, collect_specs_by_group
from occupancy_models.terms.random_walk import RandomWalkTerm
from occupancy_models.terms.spline import SplineTerm

TERM_TYPES_BY_FUNCTION: dict[str, type[Term[Call]]] = {
    "rw": RandomWalkTerm,
    "s": SplineTerm,
    "gp": GaussianProcessTerm,
}


def list_terms(formula: Formula) -> list[tuple[type[Term[Any]], object]]:
    """Return the type and syntax of each random-effect term. Stored designs are in this order."""
    calls = (*formula.random_walks, *formula.basis_terms)
    return [
        *((GroupTerm, specs) for specs in collect_specs_by_group(formula)),
        *((TERM_TYPES_BY_FUNCTION[call.function], call) for call in calls),
    ]
