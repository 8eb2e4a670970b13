"""Invented people: who they are, how they decline, when they are seen and when they leave.

Those who decline share one course on a clock of their own, on which 0 is about the onset of MCI
and 4 that of dementia. Amyloid rises first, then tau and atrophy, then impairment.
"""

import zlib

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit

from cohortpath.arrays import Bools, Floats
from cohortpath.cohort.cohort import DIAGNOSES
from cohortpath.errors import ConfigError
from cohortpath_plugins.adapters.simulation.measures import measure

MAX_SUBJECTS = 200_000
YEAR = 365.25
# The impairment at which MCI and dementia are diagnosed.
MCI, DEMENTIA = 0.65, 1.95

ROUTES = pd.DataFrame(
    {
        "age": [72.0, 71.0, 77.0],
        "female": [0.52, 0.50, 0.33],
        "apoe4": [0.12, 0.42, 0.30],  # the allele's frequency
        "plateau": [0.0, 105.0, 80.0],  # centiloids gained
        "pace": [0.0, 1.15, 0.85],
        # Where on the clock each kind of atrophy is half done.
        "medial": [np.inf, 5.0, 0.0],
        "cortical": [np.inf, 2.0, 7.0],
    },
    index=["stable", "neocortical", "medial temporal"],
)


@attrs.frozen(kw_only=True)
class Design:
    """Whom a study recruits and when it sees them.

    Attributes:
        name: Keeps apart the people of two studies that are simulated with one seed.
        attendance: Each scheduled month, with the share of those still enrolled who come.
        enrolment: The first and last dates of recruitment.
        closing: The last date of follow-up.
        stable: The share who never decline.
        impaired: The share of those with a lasting mild impairment from some other cause.
        clock: Where the others are on the disease's clock at entry, on average.
        education: Mean years of schooling.
        dropout: The yearly rate of leaving among the unimpaired.
    """

    name: str
    attendance: dict[int, float]
    enrolment: tuple[str, str]
    closing: str
    stable: float
    impaired: float
    clock: float
    education: float
    dropout: float

    def generator(self, seed: int) -> np.random.Generator:
        if seed < 0:
            raise ConfigError(f"The seed must be zero or more, not {seed}.")
        return np.random.default_rng([seed, zlib.crc32(self.name.encode())])


def simulate_visits(design: Design, n_subjects: int, rng: np.random.Generator) -> pd.DataFrame:
    """One row for each visit attended, by `person` and then by date, with nothing missing."""
    if not 1 <= n_subjects <= MAX_SUBJECTS:
        raise ConfigError(f"Simulate from 1 to {MAX_SUBJECTS:,} subjects, not {n_subjects:,}.")
    people = _recruit(design, n_subjects, rng)
    months = np.array(list(design.attendance))
    visits = people.loc[people.index.repeat(len(months))].reset_index(names="person")
    visits["month"] = np.tile(months, n_subjects)
    late = np.clip(rng.normal(5, 14, len(visits)), -30, 40) * (visits["month"] > 0)
    days = (visits["month"] * YEAR / 12 + late).round()
    visits["date"] = visits["enrolled"] + pd.to_timedelta(days, unit="D")
    visits["time"] = days / YEAR
    visits["age"] = visits["baseline_age"] + visits["time"]
    visits = visits.assign(**_course(visits, rng))
    visits = visits[_attends(design, visits, rng)].reset_index(drop=True)
    judged = visits["impairment"] + rng.normal(0, 0.12, len(visits))
    grade = np.digitize(judged, [MCI, DEMENTIA])
    # Clinicians waver between CN and MCI, but seldom take back a diagnosis of dementia.
    grade[(judged >= DEMENTIA).groupby(visits["person"]).cummax()] = 2
    visits["diagnosis"] = np.array(DIAGNOSES)[grade]
    return visits.assign(**measure(visits, rng))


def blank(visits: pd.DataFrame, names: list[str], unless: Bools | pd.Series) -> None:
    """Take these measurements away from the visits at which they were not made."""
    visits[names] = visits[names].where(pd.Series(unless, index=visits.index), axis=0)


def _recruit(design: Design, count: int, rng: np.random.Generator) -> pd.DataFrame:
    declining = 1 - design.stable
    drawn = rng.choice(len(ROUTES), count, p=[design.stable, 0.6 * declining, 0.4 * declining])
    route = ROUTES.iloc[drawn].reset_index(names="route")
    stable = drawn == 0
    first, last = map(pd.Timestamp, design.enrolment)
    wait = np.sort(rng.integers(0, (last - first).days, count))
    other_cause = stable & (rng.random(count) < design.impaired)
    return pd.DataFrame(
        {
            "route": route["route"],
            "enrolled": first + pd.to_timedelta(wait, unit="D"),
            "baseline_age": np.clip(rng.normal(route["age"], 6.3), 55, 91).round(1),
            "female": rng.random(count) < route["female"],
            "education": np.clip(rng.normal(design.education, 2.8, count), 0, 20).round(),
            "apoe4": rng.binomial(2, route["apoe4"]),
            "icv": rng.normal(1.53e6, 1.5e5, count).round(),
            "entry": np.where(stable, -np.inf, rng.normal(design.clock, 4.5, count)),
            "pace": route["pace"] * rng.lognormal(0, 0.25, count),
            "plateau": route["plateau"] * rng.lognormal(0, 0.22, count),
            "medial": route["medial"] + rng.normal(0, 1, count),
            "cortical": route["cortical"] + rng.normal(0, 1, count),
            "level": rng.normal(0, 0.17, count) + 0.95 * other_cause,
        }
    )


def _course(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, pd.Series]:
    """The hidden quantities that the measurements follow."""
    clock = visits["entry"] + visits["pace"] * visits["time"]
    ageing = visits["age"] - 73
    day_to_day = rng.normal(0, 0.08, len(visits))
    return {
        "plaques": visits["plateau"] * expit((clock + 7) / 3.5),
        "tangles": expit((clock + 1) / 4),
        "medial_loss": expit((clock - visits["medial"]) / 4) + 0.017 * ageing,
        "cortical_loss": expit((clock - visits["cortical"]) / 4) + 0.015 * ageing,
        "impairment": visits["level"] + 0.012 * ageing + 7 * expit((clock - 8) / 4) + day_to_day,
    }


def _attends(design: Design, visits: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """Everyone comes to the first visit. The more impaired they grow, the sooner they leave."""
    person = visits["person"]
    gap = visits["time"].groupby(person).diff().fillna(0)
    hazard = design.dropout * np.exp(0.65 * visits["impairment"]) * gap
    patience: Floats = rng.exponential(size=person.max() + 1)
    enrolled = hazard.groupby(person).cumsum() <= patience[person]
    comes = rng.random(len(visits)) < visits["month"].map(design.attendance)
    return enrolled & comes & (visits["date"] <= design.closing)
