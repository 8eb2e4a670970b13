"""The size of a two-arm trial that enrols only those whom an index ranks worst."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from cohortpath.arrays import Bools, Floats, Ints
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.shared.held_out import Scoring, take
from cohortpath_plugins.evaluators.statistics.draws import Statistic, ratio
from cohortpath_plugins.evaluators.statistics.follow_up import FollowUp

# The end of the trial is the visit nearest to it, within this share of its length.
WINDOW = 0.5


def usual_length(cohort: Cohort, outcome: str, landmark: float) -> float:
    """Two years, or the median wait for the next value if that is longer."""
    values = _values(cohort, outcome)
    later = values[values["time"] > landmark + TIME_TOLERANCE]
    return float(np.fmax(2, np.round(later.groupby("subject")["time"].first().median() - landmark)))


def yearly_change(cohort: Cohort, outcome: str, landmark: float, years: float) -> Floats:
    """From each subject's last value by `landmark` to the trial's end; NaN without either."""
    start = _values(cohort.until(landmark), outcome).groupby("subject").last()
    later = _values(cohort, outcome)
    later = later.assign(miss=(later["time"] - landmark - years).abs())
    later = later[later["miss"] <= WINDOW * years + TIME_TOLERANCE]
    end = later.sort_values("miss", kind="stable").groupby("subject").first()
    change = (end["value"] - start["value"]) / (end["time"] - start["time"])
    return change.reindex(range(len(cohort))).to_numpy()


def screen(scoring: Scoring, landmark: float, shares: Sequence[float]) -> tuple[Ints, Bools]:
    """The held-out candidates' positions, and (shares, candidates) who would be enrolled.

    Each threshold is the one that passes that share of the training fold's candidates.
    """
    cohort = scoring.scored
    eligible = np.ones(len(cohort), dtype=bool)
    if "event" in cohort.data:
        # Someone whose outcome is unknown is not known to be past the event.
        eligible = ~(FollowUp.of(cohort, landmark).duration <= 0)
    history, candidates, enrolled = cohort.until(landmark), [], []
    for split in scoring.splits:
        train, test = (each[eligible[each]] for each in (split.train, split.test))
        if len(train) and len(test):
            both = take(history, np.concatenate([train, test]))
            index = split.fitted.predict(both, at=landmark)["prognostic_index"].values
            known, new = np.split(index, [len(train)])
            thresholds = np.quantile(known, 1 - np.array(shares))
            candidates.append(test)
            enrolled.append((new >= thresholds[:, None]) | (np.array(shares) == 1)[:, None])
    if not candidates:
        raise NotEstimable("Too few people are free of dementia at the landmark.")
    return np.concatenate(candidates), np.hstack(enrolled)


def trial_sizes(
    worsening: Floats, enrolled: Bools, slowing: float, power: float, alpha: float
) -> Statistic:
    """(people to randomise, people to screen) for each row of `enrolled`.

    The trial compares mean yearly `worsening` in two equal arms. It would have to be infinitely
    large where those enrolled do not worsen. Those with no `worsening` count as screened only.
    """
    measured = enrolled & ~np.isnan(worsening)
    powers = np.nan_to_num(worsening) ** np.arange(3)[:, None, None] * measured
    z = special.ndtri(1 - alpha / 2) + special.ndtri(power)

    def statistic(weights: Floats) -> Floats:
        count, total, squares = powers @ weights
        mean = ratio(total, count)
        variance = ratio(squares - total * mean, count - 1)
        size = 2 * np.ceil(ratio(2 * z**2 * variance, (slowing * mean) ** 2))
        randomised = np.where((mean > 0) & (count > 1), size, np.inf)
        passing = enrolled @ weights / weights.sum(axis=0)
        return np.array([randomised, np.ceil(ratio(randomised, passing))])

    return statistic


def _values(cohort: Cohort, name: str) -> pd.DataFrame:
    columns = {"subject": cohort.rows.subject, "time": cohort.rows.time}
    return pd.DataFrame(columns | {"value": column(cohort, name)}).dropna()
