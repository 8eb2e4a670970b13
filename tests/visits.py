"""Small cohorts for tests, spelt out column by column."""

import json

import numpy as np
import pandas as pd

from cohortpath.catalogue import build
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.dataset import Rows
from cohortpath.cohort.feature import Feature
from cohortpath.model.transform import Transform


def cohort_of(subject, time, values, known=(), covariates=None, levels=None, **rest):
    """`values` and `covariates` map names to columns; `known` holds Features that say more."""
    codes, subjects = pd.factorize(np.array(list(subject), dtype=str))
    described = {feature.name: feature for feature in known}
    for name in ("diagnosis", "diagnosis_original"):
        if name in rest:
            rest[name] = np.array(rest[name], dtype=object)
    covariates = covariates or {}
    rows = Rows(
        subjects=subjects.tolist(),
        subject=codes,
        time=np.array(time, dtype=float),
        features=[described.get(name, Feature(name)) for name in values],
        measurements=np.array(list(values.values()), dtype=float).T,
        covariate_levels={name: (levels or {}).get(name, ()) for name in covariates},
        covariates=np.array(list(covariates.values()), dtype=float).T if covariates else None,
        **rest,
    )
    return Cohort.from_rows(rows)


def single_visits(values, **rest):
    """A cohort with one visit for each subject."""
    count = len(next(iter(values.values())))
    return cohort_of(range(count), np.zeros(count), values, **rest)


def prepared(name, cohort, new=None, **options):
    """`new`, or `cohort` itself, after the transform that was fitted on `cohort`."""
    transform, learned = fitted_transform(name, cohort, **options)
    return transform.apply(learned, cohort if new is None else new)


def fitted_transform(name, cohort, **options):
    """A transform by name, and what it learned after a trip through strict JSON."""
    transform = build(Transform, name, **options)
    return transform, json.loads(json.dumps(transform.fit(cohort), allow_nan=False))
