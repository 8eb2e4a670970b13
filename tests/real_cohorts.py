"""The two public cohorts that accuracy is measured on."""

import pandas as pd

import cohortpath
from cohortpath.cohort.cohort import Cohort
from folds import cross_validated


def adni(folder):
    return Cohort.from_frame(
        pd.read_csv(folder / "mtm_adni.csv"),
        subject="subject",
        time="years",
        modalities={
            "biomarker": ["amyloid", "gm"],
            "cognition": ["ADNI_MEM", "ADNI_EF", "ADAS13", "MOCA"],
        },
        covariates=["age"],
        diagnosis="diagnosis",
        event="event",
        event_time="event_years",
    )


def paquid(folder):
    return Cohort.from_frame(
        pd.read_csv(folder / "paquid.csv"),
        subject="ID",
        time="age",
        modalities={"cognition": ["MMSE", "IST", "BVRT"]},
        covariates=["age", "CEP"],
        event="dem",
        event_time="agedem",
    )


def run(cohort):
    """Five folds, with rough fits: the baselines do not depend on them."""
    options = {"n_clusters": 1, "n_starts": 1, "max_iter": 3, "returners": False}
    model = cohortpath.preset("latent-course", covariates=list(cohort.covariates), **options)
    return cross_validated(model, cohort, folds=5)
