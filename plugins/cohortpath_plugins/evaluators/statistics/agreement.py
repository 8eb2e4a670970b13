"""The cohort cut down to less data, and how far two assignments agree."""

import attrs
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from cohortpath.arrays import Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import take_rows
from cohortpath.errors import NotEstimable


def visit_alone(cohort: Cohort, at: Ints) -> Cohort:
    """The cohort as if each subject had come once, at their row in `at`."""
    rows = take_rows(cohort.rows, at)
    own = {modality: times - rows.time for modality, times in rows.modality_time.items()}
    return cohort.with_rows(attrs.evolve(rows, time=np.zeros(len(at)), modality_time=own))


def agreement(reference: pd.Categorical, other: pd.Categorical) -> dict[str, float]:
    """The shares that `other` puts in the same, an earlier or a later group."""
    both = (reference.codes >= 0) & (other.codes >= 0)
    if not both.any():
        raise NotEstimable("nobody has such data")
    one, two = reference.codes[both], other.codes[both]
    return {
        "compared": int(both.sum()),
        "same": float(np.mean(two == one)),
        "healthier": float(np.mean(two < one)),
        "worse": float(np.mean(two > one)),
        "adjusted_rand": float(adjusted_rand_score(one, two)),
    }
