"""The two real cohorts as the accuracy protocol reads them."""

import pandas as pd

from cohortpath.cohort.cohort import Cohort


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
