"""Limits on sizes that are each allowed, but would fill the memory together."""

from cohortpath.errors import FitError
from cohortpath.model.layout import Layout
from cohortpath.model.parts import Dynamics, Emission

MAX_NUMBERS_A_VISIT = 2_000_000
MAX_PARAMETERS = 200_000_000  # over all the starts and clusters
_NUMBERS_AT_ONCE = 100_000_000


def check_sizes(
    dynamics: Dynamics, emission: Emission, layout: Layout, n_clusters: int, n_starts: int
) -> None:
    numbers = _numbers_a_visit(dynamics, emission, layout, n_clusters)
    parameters = n_starts * n_clusters * (dynamics.n_free(layout) + emission.n_free(layout))
    for count, limit, what in (
        (numbers, MAX_NUMBERS_A_VISIT, "numbers for each visit"),
        (parameters, MAX_PARAMETERS, "parameters over all its starts"),
    ):
        if count > limit:
            raise FitError(
                f"With {n_clusters} cluster(s), a state of size {layout.space.size} and "
                f"{len(layout.columns):,} features, the model needs {count:,} {what}, which is "
                f"past the limit of {limit:,}. Make it smaller."
            )


def most_visits(dynamics: Dynamics, emission: Emission, layout: Layout, n_clusters: int) -> int:
    """How many visits a large model can hold in memory at once."""
    return max(1, _NUMBERS_AT_ONCE // _numbers_a_visit(dynamics, emission, layout, n_clusters))


def _numbers_a_visit(
    dynamics: Dynamics, emission: Emission, layout: Layout, n_clusters: int
) -> int:
    """At worst: every gap has its own matrix, and every state is a hypothesis of its own."""
    size, n_inputs = layout.space.size, 1 + len(layout.positions(emission.covariate_names()))
    each = dynamics.family.cost(layout) + size**2 + n_inputs**2 * len(layout.features)
    return each * n_clusters * (size if emission.has_random_effects else 1)
