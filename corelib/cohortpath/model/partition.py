"""Rough partitions of visits and of subjects, from which fits start."""

import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.parts import Generators
from cohortpath.model.visits import Visits, evenly

_MOST_POINTS = 3000


def standard_values(data: Visits) -> Floats:
    """(visits, columns) in training standard deviations, signed so that higher is worse."""
    columns = data.layout.measured + data.layout.features
    values = np.column_stack([data.state, data.values])
    offset = [(column.center - column.mean) / column.sd for column in columns]
    slope = [column.scale / column.sd for column in columns]
    standard = (values * slope + offset) * [column.feature.direction for column in columns]
    return np.clip(standard, -6, 6)


def subject_profiles(data: Visits) -> Floats:
    """(subjects, columns) each subject's mean standard values, with the gaps filled."""
    values = standard_values(data)
    measured = data.by_subject(~np.isnan(values) * 1.0)
    return _filled(data.by_subject(np.nan_to_num(values)) / np.where(measured, measured, np.nan))


def partition_visits(data: Visits, weights: Floats, rngs: Generators) -> Ints:
    """(batch, visits) living states, from healthiest, by k-means on each member's subjects."""
    n_states = data.layout.space.size - data.layout.space.mortal
    if n_states == 1 or not data.layout.features:
        return np.zeros((len(rngs), data.n_visits), dtype=np.int64)
    points = data.remember("visit points", lambda: _visit_points(data))
    return np.array(
        [
            k_means(points, n_states, rng, among=np.flatnonzero(own[data.subject] > 0))
            for own, rng in zip(weights, rngs, strict=True)
        ]
    )


def k_means(
    points: Floats,
    n_groups: int,
    rng: np.random.Generator,
    among: Ints | None = None,
    n_tries: int = 3,
) -> Ints:
    """Each point's nearest centre, with the centres fitted to `among` and numbered by their sum."""
    from sklearn.cluster import kmeans_plusplus

    own = points if among is None or len(among) < n_groups else points[among]
    own = own[evenly(len(own), _MOST_POINTS)]
    seeds = rng.integers(2**31, size=n_tries)
    tries = [
        _lloyd(own, kmeans_plusplus(own, min(n_groups, len(own)), random_state=seed)[0])
        for seed in seeds
    ]
    centres = min(tries, key=lambda each: round(each[1], 6))[0]
    return nearest(points, centres[np.argsort(centres.sum(axis=1))])


def nearest(points: Floats, centres: Floats) -> Ints:
    # Rounded, so that ties between whole-number scores break the same way in any units.
    return ((centres**2).sum(axis=1) / 2 - points @ centres.T).round(8).argmin(axis=1)


def _lloyd(points: Floats, centres: Floats) -> tuple[Floats, float]:
    for _ in range(12):
        members = nearest(points, centres) == np.arange(len(centres))[:, None]
        counts = members.sum(axis=1, keepdims=True)
        centres = np.where(counts, members @ points / np.maximum(counts, 1), centres)
    return centres, float(((points - members.T @ centres) ** 2).mean())


def _visit_points(data: Visits) -> Floats:
    """Visits in units of each feature's change between visits, so that noise counts alike."""
    values = standard_values(data)[:, len(data.layout.measured) :]
    changes = np.abs(values[data.later] - values[data.later - 1])
    noise = np.array([_typical(column[~np.isnan(column)]) for column in changes.T])
    return _filled(values) / noise


def _typical(changes: Floats) -> float:
    """Floored, or a feature that never changes, such as education, would decide everything."""
    typical = float(np.median(changes)) if len(changes) else 0.0
    return max(typical, 0.05) if typical > 1e-9 else 1.0


def _filled(values: Floats) -> Floats:
    """Gaps filled from the leading principal components; the mean would pull points together."""
    missing = np.isnan(values)
    filled = np.where(missing, 0.0, values)
    if missing.any() and values.shape[1] > 1:
        for _ in range(10):
            axes = np.linalg.eigh(filled.T @ filled)[1][:, -max(1, values.shape[1] // 4) :]
            filled = np.where(missing, filled @ axes @ axes.T, values)
    return filled
