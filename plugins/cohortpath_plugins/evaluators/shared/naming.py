"""What a model's clusters, stages and states are called, in the full fit and in each fold's."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Bools
from cohortpath.errors import NotEstimable
from cohortpath.model.stages import DEATH, Stages
from cohortpath.study.evaluator import Fold, ModelRun

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

Kind = Literal["cluster", "stage", "state"]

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


def predicted_labels(run: ModelRun, kind: Kind) -> list[str]:
    """The groups of all the folds' own fits, in order. Their states go by number."""
    return _in_order(names_of(fold.fitted, kind, numbered=True) for fold in run.folds)


def unlike_full_fit(run: ModelRun, kind: Kind) -> list[str]:
    """A warning if any fold's own groups differ in number, order or make-up from the full fit's."""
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


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _in_order(tables: Iterable[Array]) -> list[str]:
    names = {name for table in tables for name in table.ravel()}
    return sorted(names, key=lambda name: (name.rpartition("/")[0], len(name), name))
