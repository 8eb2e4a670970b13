"""The simulated cohort that checks run on, and changes to it."""

from functools import cache

import attrs
import numpy as np
import pandas as pd

from cohortpath.cohort.cohort import Cohort

BIOMARKERS = ("amyloid", "hippocampus")
_N_SUBJECTS = 90


def sample_frame() -> pd.DataFrame:
    """People who are well or who decline, with one to six uneven visits and some gaps."""
    rng = np.random.default_rng(0)
    counts = np.resize([4, 5, 3, 6, 1, 4, 2], _N_SUBJECTS)
    person = np.repeat(np.arange(_N_SUBJECTS), counts)
    gaps = pd.Series(rng.choice([1.0, 1.0, 1.0, 2.0], len(person))).groupby(person)
    years = (gaps.cumsum() - gaps.transform("first")).to_numpy()
    ill = person % 2
    severity = ill * (1.5 + 0.4 * years) + rng.normal(0, 0.4, _N_SUBJECTS)[person]
    noisy = severity + rng.normal(0, 0.5, (5, len(person)))
    measured = pd.DataFrame(
        {
            "amyloid": 3 + noisy[0],
            "hippocampus": 7 - 0.5 * noisy[1],
            "memory": 8 - noisy[2],
            "errors": np.clip(2 + 1.5 * noisy[3], 0, 8).round(),
            "rating": np.take(["none", "mild", "severe"], np.digitize(noisy[4], [0.7, 2.3])),
        }
    )
    known = {
        "id": [f"S{number:04}" for number in person],
        "years": years,
        "age": rng.uniform(60, 85, _N_SUBJECTS).round(1)[person] + years,
        "sex": rng.choice(["female", "male"], _N_SUBJECTS)[person],
        "diagnosis": np.take(["CN", "MCI", "Dementia"], np.digitize(severity, [0.6, 2.5])),
    }
    return measured.mask(rng.random(measured.shape) < 0.08).assign(**known)


@cache
def sample_cohort() -> Cohort:
    cohort = Cohort.from_frame(
        sample_frame(),
        subject="id",
        time="years",
        modalities={"biomarker": BIOMARKERS, "cognition": ["memory", "errors", "rating"]},
        covariates=["age", "sex"],
        diagnosis="diagnosis",
        levels={"rating": ["none", "mild", "severe"]},
        ranges={"errors": [0, 8]},
        directions={"amyloid": 1, "hippocampus": -1, "memory": -1, "errors": 1},
    )
    return attrs.evolve(cohort, synthetic=True)


def reversed_subjects(cohort: Cohort) -> Cohort:
    return cohort.select(cohort.subjects[::-1])


def without_outcomes(cohort: Cohort) -> Cohort:
    bare = attrs.evolve(cohort.rows, diagnosis=None, diagnosis_original=None, outcomes={})
    return cohort.with_rows(bare)


def with_gaps(cohort: Cohort) -> Cohort:
    """A quarter of the cells blank, and every cell of the first subject."""
    values = cohort.rows.measurements.copy()
    values[np.random.default_rng(0).random(values.shape) < 0.25] = np.nan
    values[cohort.rows.subject == 0] = np.nan
    return cohort.with_rows(attrs.evolve(cohort.rows, measurements=values))
