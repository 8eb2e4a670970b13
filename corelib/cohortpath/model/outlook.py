"""The model's own forecasts, for everyone who is alive, from any point in a history."""

from functools import partial

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.family import DISCRETE
from cohortpath.model.family import Batch
from cohortpath.model.inference import Insight, examine
from cohortpath.model.pipeline import Pipeline, View
from cohortpath.model.problem import Estimate

_QUERIES_AT_ONCE = 2000


@attrs.frozen(eq=False)
class Queries:
    """Query q looks `years[q]` on from row `origins[origin[q]]`, knowing nothing after that row.

    `origin` is in increasing order.
    """

    origins: Ints
    origin: Ints
    years: Floats

    @classmethod
    def of_grid(cls, origins: Ints, years: Floats) -> "Queries":
        """From (origins, any) years, leaving out the NaNs."""
        wanted = ~np.isnan(years)
        return cls(origins, np.nonzero(wanted)[0], years[wanted])

    @property
    def rows(self) -> Ints:
        return self.origins[self.origin]


def forecast_features(batch: Batch, pipeline: Pipeline) -> list[str]:
    """Every modelled feature, except one that only marks death."""
    layout = pipeline.layout
    return layout.names if batch.dynamics.family is DISCRETE else list(layout.columns)


def outlook(
    estimate: Estimate, view: View, queries: Queries, probabilities: Floats | None = None
) -> Floats:
    """(queries, features, probabilities) quantiles in the user's units, or else (..., 1) means."""
    data = view.data
    subjects = data.subject[queries.origins]
    histories = data.take(subjects, queries.origins - data.first[subjects] + 1)

    def compute(insight: Insight) -> dict[str, Floats]:
        return {"found": look(insight, view, queries, probabilities)}

    return examine(estimate, histories, compute)["found"]


def look(insight: Insight, view: View, queries: Queries, probabilities: Floats | None) -> Floats:
    """`outlook` for the origins that `insight` holds."""
    pipeline, first = view.pipeline, insight.subjects[0]
    names = forecast_features(insight.belief.batch, pipeline)
    low, high = np.searchsorted(queries.origin, [first, insight.subjects[-1] + 1])
    found = np.empty((high - low, len(names), 1 if probabilities is None else len(probabilities)))
    for start in range(low, high, _QUERIES_AT_ONCE):
        own = slice(start, min(start + _QUERIES_AT_ONCE, high))
        weights, marginals = insight.look_ahead(queries.origin[own] - first, queries.years[own])
        covariates = view.covariates_after(queries.origins[queries.origin[own]], queries.years[own])
        for position, name in enumerate(names):
            marginal = marginals[name]
            restore = partial(pipeline.restore, name, covariates=covariates)
            if probabilities is not None:
                values = restore(marginal.quantiles(weights, probabilities))
            elif pipeline.inverts:
                values = marginal.expectation(weights, restore)[:, None]
            else:
                values = restore(marginal.expectation(weights, None)[:, None])
            found[own.start - low : own.stop - low, position] = values
    return found


def standardised(values: Floats, names: list[str], pipeline: Pipeline) -> Floats:
    """(..., features) in training standard deviations, signed so that higher is worse."""
    columns = [pipeline.reference[name] for name in names]
    slopes = [column.feature.direction / column.sd for column in columns]
    return (values - [column.mean for column in columns]) * slopes
