"""A model fitted again to resampled subjects, with its labels matched to the original's."""

from itertools import product
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Array, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import take_rows
from cohortpath.errors import CohortpathError
from cohortpath.model.discrete.family import DISCRETE

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel


@attrs.frozen(eq=False)
class Original:
    """What every replicate starts from and is compared with.

    Attributes:
        parameters: Those that mean the same in every fit, by ("parameter", "cluster", "of").
        groups: Each subject's cluster and last state, as far as the model has them.
    """

    fitted: "FittedModel"
    cohort: Cohort
    seed: int
    parameters: pd.Series
    groups: Array

    @classmethod
    def of(cls, fitted: "FittedModel", cohort: Cohort, seed: int) -> "Original":
        parameters = _cells(fitted.parameters.drop_vars(unidentified(fitted)))
        return cls(fitted, cohort, seed, parameters, _groups(fitted, cohort))


@attrs.frozen(eq=False)
class Refit:
    """One replicate.

    Attributes:
        failure: Why it cannot be used, or "" if it can.
        parameters: The same ones as the original's.
        agreement: The share of the cohort that it puts in the same group as the original does.
        converged: Whether its best start converged.
    """

    failure: str = ""
    parameters: pd.Series = attrs.field(factory=pd.Series)
    agreement: float = np.nan
    converged: bool = False


def refit(shared: Original, replicate: int) -> Refit:
    """The model at the original's size, on a resample that depends on the seed and `replicate`."""
    original, cohort = shared.fitted, shared.cohort
    rng = np.random.default_rng([shared.seed, replicate])
    sample = resampled(cohort, rng.integers(len(cohort), size=len(cohort)))
    try:
        model = attrs.evolve(original.model, returners=False)
        fitted = model.fit(sample, seed=int(rng.integers(2**31))).aligned_to(original, cohort)
    except (CohortpathError, np.linalg.LinAlgError):
        return Refit("could not be fitted")
    status, record = fitted.summary().status, fitted.record
    if status in ("collapsed", "decreased"):
        return Refit("collapsed" if status == "collapsed" else "had a falling objective")
    if (
        record.effective_clusters < original.record.effective_clusters
        or record.effective_states < original.record.effective_states
    ):
        return Refit("lost a cluster or a state")
    parameters = _cells(fitted.parameters).reindex(shared.parameters.index)
    if parameters.isna().any():
        return Refit("lacked a parameter")
    same = np.all(_groups(fitted, cohort) == shared.groups, axis=0)
    return Refit("", parameters, float(np.mean(same)), status == "converged")


def resampled(cohort: Cohort, chosen: Ints) -> Cohort:
    """The subjects at these positions, each copy under an identifier of its own."""
    rows = cohort.rows
    counts = np.bincount(rows.subject, minlength=len(cohort))
    subject = np.repeat(np.arange(len(chosen)), counts[chosen])
    visit = np.arange(len(subject)) - np.searchsorted(subject, subject)
    taken = take_rows(rows, (np.cumsum(counts) - counts)[chosen][subject] + visit)
    names = np.char.add("copy-", np.arange(len(chosen)).astype(str)).tolist()
    outcomes = {name: values[chosen] for name, values in rows.outcomes.items()}
    return cohort.with_rows(attrs.evolve(taken, subjects=names, subject=subject, outcomes=outcomes))


def _cells(parameters: xr.Dataset) -> pd.Series:
    cells = {}
    for name, array in parameters.items():
        array = array.transpose("cluster", ...)
        labels = product(*(array[dim].values.astype(str) for dim in array.dims))
        for (cluster, *rest), value in zip(labels, array.values.flat, strict=True):
            cells[str(name), str(cluster), ", ".join(rest)] = float(value)
    return pd.Series(cells).dropna().rename_axis(["parameter", "cluster", "of"])


def unidentified(fitted: "FittedModel") -> list[str]:
    """The parameters that would change if unmeasured Gaussian coordinates were rotated or shifted.

    Of a model that is described in such coordinates, only the weights and the noise would not.
    """
    parameters = fitted.parameters
    coordinates = parameters.indexes.get("state", ())
    if fitted.model.dynamics.family is DISCRETE or set(coordinates) <= set(fitted.features):
        return []
    steady = {"cluster"}, {"cluster", "feature", "other_feature"}
    return [str(name) for name, array in parameters.items() if set(array.dims) not in steady]


def _groups(fitted: "FittedModel", cohort: Cohort) -> Array:
    predicted = fitted.predict(cohort)
    labels = [predicted[name].values for name in ("cluster", "last_state") if name in predicted]
    return np.array(labels, dtype=str).reshape(-1, len(cohort))
