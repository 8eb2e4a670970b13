"""Who is in which cluster, stage or state, according to fits that never saw them."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.errors import NotEstimable
from cohortpath.model.stages import DEATH, Stages
from cohortpath.study.evaluator import Fold, ModelRun

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

Kind = Literal["cluster", "stage", "state"]
INDICES = ("health_index", "prognostic_index")

# Several evaluators want the same predictions. They last as long as their run and cohort do.
_kept: WeakKeyDictionary[ModelRun, WeakKeyDictionary[Cohort, dict[object, xr.Dataset]]]
_kept = WeakKeyDictionary()
_stages: WeakKeyDictionary["FittedModel", list[Stages]] = WeakKeyDictionary()


def stages_of(fitted: "FittedModel") -> list[Stages]:
    """Each cluster's stages. States with no transition matrix are all in one."""
    if fitted not in _stages:
        try:
            _stages[fitted] = [fitted.stages(cluster) for cluster in fitted.clusters]
        except NotEstimable:
            count = max(fitted.n_states, 1)
            one = Stages(("A",) * count, _numbered(count), (), np.eye(count))
            _stages[fitted] = [one] * len(fitted.clusters)
    return _stages[fitted]


def kinds_of(fitted: "FittedModel") -> list[Kind]:
    """The ways in which a model groups people, the coarsest first."""
    kinds: list[Kind] = ["cluster"] if len(fitted.clusters) > 1 else []
    if fitted.n_states > 1:
        staged = any(len(set(each.of_state) - {DEATH}) > 1 for each in stages_of(fitted))
        kinds += ["stage", "state"] if staged else ["state"]
    return kinds


def kind_of(fitted: "FittedModel", wanted: Kind | None = None) -> Kind:
    """`wanted` if the model has it, or by default the coarsest."""
    kinds = kinds_of(fitted)
    if not kinds:
        raise NotEstimable("The model has one cluster and no discrete states, so it has no groups.")
    if wanted and wanted not in kinds:
        raise NotEstimable(f"The model does not divide people by {wanted}, only by {kinds[0]}.")
    return wanted or kinds[0]


def names_of(fitted: "FittedModel", kind: Kind, numbered: bool = False) -> Array:
    """(clusters, states) the name of the group that each state of each cluster belongs to.

    In a mixture, a stage or state is its cluster's own, and is named like "B/A-II".
    """
    if kind == "cluster":
        return np.tile(np.array(fitted.clusters, dtype=object)[:, None], max(fitted.n_states, 1))
    names = []
    for cluster, stages in zip(fitted.clusters, stages_of(fitted), strict=True):
        states = _numbered(len(stages.of_state)) if numbered else stages.state_names
        own = stages.of_state if kind == "stage" else states
        names.append([f"{cluster}/{name}" if len(fitted.clusters) > 1 else name for name in own])
    return np.array(names, dtype=object)


def labels_of(fitted: "FittedModel", kind: Kind) -> list[str]:
    """The groups in the order for tables: from the healthiest, a stage's states together."""
    names = names_of(fitted, kind).ravel()
    if kind == "state":
        stages = pd.Index(labels_of(fitted, "stage")).get_indexer(names_of(fitted, "stage").ravel())
        return names[np.argsort(stages, kind="stable")].tolist()
    return _in_order([names])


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
    labels = _in_order(names_of(fold.fitted, kind, numbered=True) for fold in run.folds)
    return pd.Categorical.from_codes(
        np.where(found["informed"], pd.Index(labels).get_indexer(found[kind].values), -1), labels
    )


def unlike_full_fit(run: ModelRun, kind: Kind) -> list[str]:
    """A warning if the groups of any fold's own fit, as `predictors` names them, are different."""
    full = names_of(run.fitted, kind, numbered=True)
    unlike = [fold for fold in run.folds if not _named_alike(fold, full, kind)]
    if not unlike:
        return []
    count = len(np.unique(full))
    counts = {len(np.unique(names_of(fold.fitted, kind))) for fold in unlike}
    if others := sorted(counts - {count}):
        how = f"it has {count}, and some folds have {' or '.join(map(str, others))}"
    else:
        how = "they are equally many, but ordered or made up differently"
    return [
        f"In {len(unlike)} of {len(run.folds)} folds, the fold's own {kind}s are not those of the "
        f"fit to all the data: {how}. Predictions use each fold's own, so one name and colour can "
        f"mean different {kind}s from fold to fold, and from the other sections of the report."
    ]


def _named_alike(fold: Fold, full: Array, kind: Kind) -> bool:
    """Whether every state has the same name in the fold's own fit as its match has in `full`."""
    own = names_of(fold.fitted, kind, numbered=True)
    if own.shape != full.shape:
        return False
    return np.array_equal(_unordered(own, fold.fitted), _unordered(full, fold.matched))


def _unordered(names: Array, fitted: "FittedModel") -> Array:
    """(clusters, states) from a fit's labels back to the order that its parts keep."""
    order, found = fitted.order, np.empty_like(names)
    found[order.clusters[:, None], order.states] = names
    return found


def memberships(group: pd.Categorical) -> dict[str, Floats]:
    """For each group, a weight of 1 for its members and 0 for the rest."""
    return {name: 1.0 * (group.codes == code) for code, name in enumerate(group.categories)}


def endpoint_states(fitted: "FittedModel", endpoint: str) -> Bools:
    """(clusters, states) which states are "the last stage", "stage C", "state 7" and so on."""
    inside = []
    for stages in stages_of(fitted):
        spellings = zip(stages.of_state, stages.state_names, strict=True)
        living = [stage for stage in stages.of_state if stage != DEATH]
        last = {"last stage": f"stage {max(living)}", "last state": f"state {len(living) - 1}"}
        wanted = last.get(endpoint, endpoint)
        inside.append(
            [
                wanted in (f"stage {stage}", f"state {name}", f"state {number}")
                for number, (stage, name) in enumerate(spellings)
            ]
        )
    if not np.any(inside):
        raise NotEstimable(f"the fit in one of the folds has no {endpoint}")
    return np.array(inside)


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


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _in_order(tables: Iterable[Array]) -> list[str]:
    names = {name for table in tables for name in table.ravel()}
    return sorted(names, key=lambda name: (name.rpartition("/")[0], len(name), name))


def _once(
    run: ModelRun, cohort: Cohort, key: object, compute: Callable[[], xr.Dataset]
) -> xr.Dataset:
    kept = _kept.setdefault(run, WeakKeyDictionary()).setdefault(cohort, {})
    if key not in kept:
        kept[key] = compute()
    return kept[key]
