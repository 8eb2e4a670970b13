"""Diagnoses as categories in order of severity, to set against a model's groups."""

import numpy as np
import pandas as pd

from cohortpath.arrays import Ints
from cohortpath.cohort.cohort import DIAGNOSES, Cohort
from cohortpath.cohort.groups import PROGRESSION_LABELS
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.shared.grouping import one_visit


def diagnosis_by_visit(cohort: Cohort, original: bool = False) -> pd.Categorical:
    """The diagnosis at each of `cohort.rows`: harmonised, or as the source spelt it."""
    rows = cohort.rows
    if rows.diagnosis is None or not (rows.diagnosis != "").any():
        raise NotEstimable("The cohort has no diagnoses.")
    spelt = rows.diagnosis_original
    codes, labels = pd.factorize(spelt if original and spelt is not None else rows.diagnosis)
    grade = np.full(len(labels), -1)
    np.maximum.at(grade, codes, pd.Index(DIAGNOSES).get_indexer(rows.diagnosis))
    usual = pd.Index(PROGRESSION_LABELS).get_indexer(labels)
    ranked = sorted(zip(grade % (len(DIAGNOSES) + 1), usual, labels, strict=True))
    ordered = [label for *_, label in ranked if label]
    return pd.Categorical.from_codes(codes, labels).set_categories(ordered)


def last_diagnosed(cohort: Cohort, original: bool = False) -> tuple[Ints, pd.Categorical]:
    """The row of each subject's final diagnosis, and that diagnosis."""
    diagnosis = diagnosis_by_visit(cohort, original)
    at = one_visit(cohort, diagnosis.codes >= 0, "last")
    return at, diagnosis[at].remove_unused_categories()
