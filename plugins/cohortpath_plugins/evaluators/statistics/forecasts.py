"""Held-out forecasts beside what was later measured, and beside the baselines' forecasts."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.cohort.cohort import DIAGNOSES, TIME_TOLERANCE, Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import NotEstimable
from cohortpath.model.fitted import Population
from cohortpath.model.layout import AGE
from cohortpath_plugins.evaluators.shared.held_out import Scoring, Split, take
from cohortpath_plugins.evaluators.statistics.growth_curve import GrowthCurve
from cohortpath_plugins.evaluators.statistics.tadpole import integral_transform, score_step

# The integral transform is interpolated between these; the named ones are reported.
PROBABILITIES = np.array([0.01, 0.05, 0.12, 0.25, 0.37, 0.5, 0.63, 0.75, 0.88, 0.95, 0.99])
_NAMED = {"5%": 0.05, "25%": 0.25, "model": 0.5, "75%": 0.75, "95%": 0.95}
FORECASTERS = ("model", "last value", "mixed model")


@attrs.frozen(eq=False)
class Ahead:
    """Test subjects' data up to a landmark, and their later visits.

    Attributes:
        landmark: Years since the first visit.
        whole: All their data.
        history: Their data up to the landmark.
        later: Which rows of `whole` come after it.
    """

    landmark: float
    whole: Cohort
    history: Cohort
    later: Bools

    @classmethod
    def of(cls, whole: Cohort, landmark: float) -> "Ahead":
        later = whole.rows.time > landmark + TIME_TOLERANCE
        return cls(landmark, whole, whole.until(landmark), later)

    @property
    def cells(self) -> tuple[Ints, Ints]:
        """Each later visit's place in `horizons`."""
        subject = self.whole.rows.subject[self.later]
        return subject, np.arange(len(subject)) - np.searchsorted(subject, subject)

    @property
    def horizons(self) -> xr.DataArray:
        subject, position = self.cells
        years = np.full((len(self.whole), position.max() + 1), np.nan)
        years[subject, position] = self.whole.rows.time[self.later] - self.landmark
        return xr.DataArray(years, {"subject": self.whole.data["subject"]}, ("subject", "horizon"))

    def last(self, values: Floats) -> Floats:
        """For each later visit, the last known of `values`, which has a row of the history each."""
        known = pd.Series(values).groupby(self.history.rows.subject).last()
        return known.reindex(self.cells[0]).to_numpy()

    def visits(self) -> pd.DataFrame:
        rows = self.whole.rows
        subject = self.whole.data["subject"].values[rows.subject[self.later]]
        return pd.DataFrame({"subject": subject, "years": rows.time[self.later] - self.landmark})


def forecast_values(
    scoring: Scoring, landmark: float, population: Population, seed: int, skipped: list[str]
) -> dict[str, pd.DataFrame]:
    """For each feature, a row for each later value from a subject whose history also has it.

    The columns are the "subject", the "years" ahead, the "value", each of `FORECASTERS`, the
    model's "5%", "25%", "75%" and "95%" quantiles, the score's "step" and the "PIT".
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    for number, (split, ahead) in enumerate(_splits(scoring, landmark)):
        train = take(scoring.training, split.train)
        quantiles = split.fitted.quantiles(
            ahead.history, ahead.horizons, PROBABILITIES, at=landmark, population=population
        )
        visits = ahead.visits()
        for name in quantiles["feature"].values:
            if not all(name in each.features for each in (train, ahead.whole)):
                continue
            try:
                frame = _baselines(name, train, ahead)
            except NotEstimable as reason:
                skipped.append(f"{scoring.where(landmark)}: {name} is not scored, as {reason}.")
                continue
            own = quantiles.sel(feature=name).transpose("subject", "horizon", ...).values
            own = own[ahead.cells][frame.index]
            frame[list(_NAMED)] = own[:, np.isin(PROBABILITIES, list(_NAMED.values()))]
            value, step = frame["value"].to_numpy(), frame["step"].to_numpy()
            rng = np.random.default_rng([seed, number, *name.encode()])
            frame["PIT"] = integral_transform(value, own, PROBABILITIES, step, rng)
            parts.setdefault(name, []).append(visits.join(frame, how="inner"))
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def forecast_diagnoses(scoring: Scoring, landmark: float) -> pd.DataFrame:
    """A row for each later diagnosis of someone who had one by the landmark.

    The columns are the "subject", the "years" ahead, the "truth" and the "last" diagnosis as
    positions in `DIAGNOSES`, and the model's probability of each.
    """
    if any(each.rows.diagnosis is None for each in (scoring.training, scoring.scored)):
        raise NotEstimable("The cohort records no diagnoses.")
    parts = []
    for split, ahead in _splits(scoring, landmark):
        fitted = split.fitted.calibrate(take(scoring.training, split.train), landmarks=[landmark])
        chances = fitted.diagnosis_probability(ahead.history, ahead.horizons, at=landmark)
        chances = chances.reindex(diagnosis=list(DIAGNOSES), fill_value=0.0)
        frame = ahead.visits()
        frame[list(DIAGNOSES)] = chances.transpose("subject", "horizon", ...).values[ahead.cells]
        frame["truth"] = _grades(ahead.whole)[ahead.later]
        frame["last"] = ahead.last(_grades(ahead.history))
        parts.append(frame.dropna(subset=["truth", "last"]).astype({"truth": int, "last": int}))
    return pd.concat(parts, ignore_index=True)


def _splits(scoring: Scoring, landmark: float) -> Sequence[tuple[Split, Ahead]]:
    rows = scoring.scored.rows
    returned = np.zeros(len(scoring.scored), dtype=bool)
    returned[rows.subject[rows.time > landmark + TIME_TOLERANCE]] = True
    if not returned.any():
        raise NotEstimable("Nobody has a visit after the landmark.")
    tests = [(split, split.test[returned[split.test]]) for split in scoring.splits]
    return [
        (split, Ahead.of(take(scoring.scored, test), landmark))
        for split, test in tests
        if len(test)
    ]


def _baselines(name: str, train: Cohort, ahead: Ahead) -> pd.DataFrame:
    if train.features[name].levels:
        raise NotEstimable("it is categorical, and so has no absolute error")
    if name == AGE:
        raise NotEstimable("it is known in advance")
    typical = _typical_age(train)
    known = _measured(train, name, typical)
    curve = GrowthCurve.fit(*known)
    ages = _first_age(ahead.history, typical)[:, None] + ahead.landmark + ahead.horizons.values
    columns = {
        "value": column(ahead.whole, name)[ahead.later],
        "last value": ahead.last(column(ahead.history, name)),
        "mixed model": curve.predict(*_measured(ahead.history, name, typical), ages)[ahead.cells],
        "step": score_step(known[2]),
    }
    return pd.DataFrame(columns).dropna()


def _measured(cohort: Cohort, name: str, typical: float | None) -> tuple[Ints, Floats, Floats]:
    """The subject, age and value of each measurement."""
    rows, values = cohort.rows, column(cohort, name)
    known = ~np.isnan(values)
    subject = rows.subject[known]
    return subject, _first_age(cohort, typical)[subject] + rows.time[known], values[known]


def _typical_age(train: Cohort) -> float | None:
    """The mean age at the first visit, if the cohort has ages."""
    ages = _first_age(train, np.nan)
    return None if np.isnan(ages).all() else float(np.nanmean(ages))


def _first_age(cohort: Cohort, typical: float | None) -> Floats:
    """Each subject's age at their first visit. With no ages in training, time stands in for age."""
    if typical is None or cohort.covariates.get(AGE) != ():
        return np.full(len(cohort), typical or 0.0)
    rows = cohort.rows
    first = pd.Series(column(cohort, AGE) - rows.time).groupby(rows.subject).first()
    return first.reindex(range(len(cohort))).fillna(typical).to_numpy()


def _grades(cohort: Cohort) -> Floats:
    grades = pd.Index(DIAGNOSES).get_indexer(cohort.rows.diagnosis)
    return np.where(grades < 0, np.nan, grades)
