"""Who is in which cluster, stage or state, according to fits that never saw them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.study.evaluator import Fold, ModelRun
from cohortpath_plugins.evaluators.shared.naming import Kind, labels_of, names_of, predicted_labels

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

INDICES = ("health_index", "prognostic_index")

# Several evaluators want the same predictions. They last as long as their run and cohort do.
_kept: WeakKeyDictionary[ModelRun, WeakKeyDictionary[Cohort, dict[object, xr.Dataset]]]
_kept = WeakKeyDictionary()


def assignments(fitted: "FittedModel", cohort: Cohort) -> xr.Dataset:
    """The part of `predict` that says who is where."""
    prediction = fitted.predict(cohort)
    return prediction[
        [name for name in ("cluster", "cluster_probability", "state") if name in prediction]
    ]


def held_out(run: ModelRun, cohort: Cohort) -> xr.Dataset:
    """`assignments` from whole trajectories, out of fold, with the full fit's labels."""
    return _once(
        run,
        cohort,
        "whole",
        lambda: run.out_of_fold(cohort, lambda fold, part: assignments(fold.matched, part)),
    )


def by_visit(
    fitted: "FittedModel", assigned: xr.Dataset, cohort: Cohort, kind: Kind
) -> pd.Categorical:
    """The group at each of `cohort.rows`, missing for a subject who has none of the features."""
    labels, rows = labels_of(fitted, kind), cohort.rows
    names = names_of(fitted, kind)
    codes = pd.Index(labels).get_indexer(names.ravel()).reshape(names.shape)
    cluster = cluster_numbers(fitted, assigned)[rows.subject]
    known = informed(fitted, cohort)[rows.subject]
    state = np.zeros_like(cluster)
    if kind != "cluster":
        visit = np.arange(len(cluster)) - first_rows(cohort)[rows.subject]
        state = assigned["state"].values[rows.subject, visit].astype(int)
    return pd.Categorical.from_codes(
        np.where(known & (state >= 0), codes[cluster, state], -1), labels
    )


def described(run: ModelRun, cohort: Cohort, kind: Kind) -> pd.Categorical:
    """`by_visit` for `held_out`. It has seen later visits, so it describes and cannot predict."""
    return by_visit(run.fitted, held_out(run, cohort), cohort, kind)


def at_landmark(run: ModelRun, cohort: Cohort, landmark: float) -> xr.Dataset:
    """Each subject's groups and indices from their visits up to `landmark` alone.

    Every fold's own fit names its own groups, so nothing here depends on a held-out subject's
    future. "informed" is false for those with nothing measured by then.
    """

    def predicted(fold: Fold, part: Cohort) -> xr.Dataset:
        fitted = fold.fitted
        prediction = fitted.predict(part, at=landmark)
        cluster = cluster_numbers(fitted, prediction)
        found = {name: prediction[name].values for name in INDICES if name in prediction}
        found["cluster"] = np.array(fitted.clusters, dtype=object)[cluster]
        found["informed"] = informed(fitted, part)
        if fitted.n_states:
            state = prediction["last_state"].values
            found["stage"] = names_of(fitted, "stage")[cluster, state]
            found["state"] = names_of(fitted, "state", numbered=True)[cluster, state]
        variables = {name: ("subject", values) for name, values in found.items()}
        return xr.Dataset(variables, {"subject": part.data["subject"].values})

    return _once(run, cohort, landmark, lambda: run.out_of_fold(cohort.until(landmark), predicted))


def predictors(
    run: ModelRun, cohort: Cohort, kind: Kind, landmark: float, retrospective: bool = False
) -> pd.Categorical:
    """Each subject's group at `landmark`: as known then, or in the light of all their visits."""
    if retrospective:
        by_then = cohort.rows.time <= landmark + TIME_TOLERANCE
        return described(run, cohort, kind)[one_visit(cohort, by_then, "last")]
    found = at_landmark(run, cohort, landmark)
    labels = predicted_labels(run, kind)
    return pd.Categorical.from_codes(
        np.where(found["informed"], pd.Index(labels).get_indexer(found[kind].values), -1), labels
    )


def memberships(group: pd.Categorical) -> dict[str, Floats]:
    """For each group, a weight of 1 for its members and 0 for the rest."""
    return {name: 1.0 * (group.codes == code) for code, name in enumerate(group.categories)}


def inputs(fitted: "FittedModel") -> set[str]:
    """The model's features, apart from any that were made from outcomes."""
    return set(fitted.features) - set(fitted.outcome_features)


def measured(fitted: "FittedModel", cohort: Cohort) -> Bools:
    """Which of `cohort.rows` have any value of the model's features."""
    used = [name in inputs(fitted) for name in cohort.features]
    values = cohort.rows.measurements[:, used] if any(used) else cohort.rows.measurements
    return np.isfinite(values).sum(axis=1) > 0


def informed(fitted: "FittedModel", cohort: Cohort) -> Bools:
    """Which subjects were ever `measured`. The rest would get only the model's prior."""
    return np.bincount(cohort.rows.subject[measured(fitted, cohort)], minlength=len(cohort)) > 0


def first_rows(cohort: Cohort) -> Ints:
    """Where each subject's first visit is in `cohort.rows`."""
    return np.searchsorted(cohort.rows.subject, np.arange(len(cohort)))


def one_visit(cohort: Cohort, known: Bools, which: Literal["first", "any", "last"]) -> Ints:
    """One of the `known` rows of each subject who has any, so that tests count a person once."""
    at = np.flatnonzero(known)
    counts = np.bincount(cohort.rows.subject[at])
    seen, counts = np.flatnonzero(counts), counts[counts > 0]
    within = counts - 1 if which == "last" else np.zeros_like(counts)
    if which == "any":
        # A draw by identifier is the same in any order of rows.
        within = (pd.util.hash_array(cohort.data["subject"].values[seen]) >> 1).astype(int) % counts
    return at[counts.cumsum() - counts + within]


def cluster_numbers(fitted: "FittedModel", prediction: xr.Dataset) -> Ints:
    """Each subject's cluster as its position, 0 where there is only one."""
    if len(fitted.clusters) == 1:
        return np.zeros(prediction.sizes["subject"], dtype=int)
    return pd.Index(fitted.clusters).get_indexer(prediction["cluster"].values)


def _once(
    run: ModelRun, cohort: Cohort, key: object, compute: Callable[[], xr.Dataset]
) -> xr.Dataset:
    kept = _kept.setdefault(run, WeakKeyDictionary()).setdefault(cohort, {})
    if key not in kept:
        kept[key] = compute()
    return kept[key]
