"""Notes on training data that can mislead a fit. They name columns, and no subject."""

from collections.abc import Iterator

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import find
from cohortpath.errors import listing
from cohortpath.model.columns import wild
from cohortpath.model.parts import Emission
from cohortpath.model.pipeline import View
from cohortpath.model.visits import evenly

_HEAPED = 0.2


def data_notes(view: View, emission: Emission) -> Iterator[str]:
    data, layout = view.data, view.data.layout
    columns = layout.measured + layout.features
    counts = data.by_subject(data.readings_seen.astype(np.int32))
    if not len(data.later) and not view.pipeline.first_visit_only:
        yield (
            "Every subject has a single visit, so the dynamics cannot be learned. Groups and "
            "scores stand; forecasts and transitions only repeat the prior."
        )
    once = [columns[each].name for each in np.flatnonzero(counts.max(axis=0) < 2)]
    if once and len(data.later):
        yield f"Nobody has two values of {listing(once)}, so its change cannot be learned."
    numeric = [name for name, column in layout.columns.items() if not column.feature.levels]
    for name in numeric:
        values = view.given([name])[:, 0]
        yield from _column_notes(name, values[~np.isnan(values)], emission.handles_heaps(name))
    for name in dict.fromkeys(regressor.covariate for regressor in layout.regressors):
        if (found := find(view.stages[-1], name)) and (count := np.isnan(found[1]).sum()):
            yield (
                f"The covariate {name!r} is missing at {count:,} visits, where its last known "
                "value, or else its training mean, stands in."
            )
    if empty := (~counts.any(axis=1)).sum():
        yield f"{empty:,} subjects have none of the model's features, and so are given the prior."
    if len(numeric) > 1 and (dependent := _collinear(view, numeric)):
        yield f"These features are collinear, so one of them adds nothing: {listing(dependent)}."


def _column_notes(name: str, values: Floats, handles_heaps: bool) -> Iterator[str]:
    if not len(values):
        return
    low, high = values.min(), values.max()
    if low == high:
        yield f"{name!r} is constant, and so tells the model nothing."
        return
    if (outlying := wild(values)).any():
        farthest = values[np.abs(values - np.median(values)).argmax()]
        # A run of nines is a code. Any other value is one person's, so is given only roughly.
        is_code = set(f"{abs(farthest):g}") == {"9"}
        shown = f"{farthest:g}" if is_code else f"about {float(f'{farthest:.0e}'):g}"
        yield (
            f"{name!r} has {outlying.sum():,} value(s) far from all the rest, the farthest "
            f"{shown}. Check for a missing code or a slip."
        )
    for edge, word in ((high, "ceiling"), (low, "floor")) if not handles_heaps else ():
        if (count := (values == edge).sum()) >= max(_HEAPED * len(values), 5):
            yield f"{name!r} is at its {word} of {edge:g} in {count / len(values):.0%} of visits."


def _collinear(view: View, names: list[str]) -> list[str]:
    values = view.given(names)[evenly(view.data.n_visits, 5000)]
    # Sparse features would leave no complete visit in which to look.
    dense = np.isnan(values).mean(axis=0) < 0.5
    values = values[:, dense][~np.isnan(values[:, dense]).any(axis=1)]
    if len(values) <= dense.sum() + 1:
        return []
    varying = np.ptp(values, axis=0) > 0
    if varying.sum() < 2:
        return []
    variances, axes = np.linalg.eigh(np.corrcoef(values[:, varying].T))
    involved = (np.abs(axes[:, variances < 1e-8]) > 1e-3).any(axis=1)
    return np.array(names, dtype=object)[dense][varying][involved].tolist()
