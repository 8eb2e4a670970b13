"""Rates of change within subjects, and how an index relates to them."""

import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

# In years. Over less, a yearly rate is mostly measurement noise, magnified.
SHORTEST_INTERVAL = 0.2
_FEWEST_IN_A_BIN = 10


def intervals(
    subject: Ints, years: Floats, x: Floats, y: Floats
) -> tuple[Ints, Floats, Floats, Floats]:
    """Between successive rows with both: the subject, x at the start, and x's and y's rates."""
    known = ~np.isnan(years + x + y)
    subject, years, x, y = subject[known], years[known], x[known], y[known]
    gap = np.diff(years)
    at = np.flatnonzero((np.diff(subject) == 0) & (gap >= SHORTEST_INTERVAL))
    return subject[at], x[at], np.diff(x)[at] / gap[at], np.diff(y)[at] / gap[at]


def subject_slopes(subject: Ints, years: Floats, y: Floats, count: int) -> Floats:
    """The least-squares slope of each of `count` subjects, NaN if they were hardly followed."""
    rows = pd.DataFrame({"subject": subject, "years": years, "y": y}).dropna()
    own = rows.groupby("subject")["years"]
    centred = rows["years"] - own.transform("mean")
    products = pd.DataFrame({"xy": centred * rows["y"], "xx": centred**2})
    sums = products.groupby(rows["subject"]).sum()
    slopes = (sums["xy"] / sums["xx"]).where(own.max() - own.min() >= SHORTEST_INTERVAL)
    return slopes.reindex(range(count)).to_numpy()


def adjusted(values: Floats, terms: Floats) -> Floats:
    """`values` as they would be at the mean of `terms`, by least squares."""
    known = ~np.isnan(values + terms.sum(axis=1))
    if not known.any():
        raise NotEstimable("nobody has two later measurements")
    centred = terms - terms[known].mean(axis=0)
    return values - centred @ np.linalg.lstsq(centred[known], values[known])[0]


def correlation(index: Floats, rate: Floats) -> dict[str, float]:
    """Pearson's r with its 95% interval and test, and Spearman's, which outliers do not sway."""
    known = np.isfinite(index + rate)
    index, rate = index[known], rate[known]
    if len(index) < _FEWEST_IN_A_BIN:
        raise NotEstimable(f"fewer than {_FEWEST_IN_A_BIN} subjects have two later measurements")
    if not (np.ptp(index) and np.ptp(rate)):
        raise NotEstimable("the index or the change is the same for everyone")
    test = stats.pearsonr(index, rate)
    lower, upper = test.confidence_interval()
    found = {"r": test.statistic, "lower": lower, "upper": upper, "p": test.pvalue}
    found["spearman"] = stats.spearmanr(index, rate).statistic
    return {"subjects": len(index), **{key: float(value) for key, value in found.items()}}


def binned_change(index: Floats, rate: Floats) -> pd.DataFrame:
    """The mean rate with its 95% interval, in up to ten equal bins of the index."""
    rows = pd.DataFrame({"index": index, "rate": rate})[np.isfinite(index + rate)]
    count = min(10, len(rows) // _FEWEST_IN_A_BIN)
    # Ties share a bin, which can leave a neighbour too small to show.
    rows["bin"] = (rows["index"].rank() - 1) * count // len(rows)
    bins = rows[rows.groupby("bin")["bin"].transform("size") >= FEWEST].groupby("bin")
    mean, margin = bins["rate"].mean(), stats.t.ppf(0.975, bins.size() - 1) * bins["rate"].sem()
    columns = {"median index": bins["index"].median(), "subjects": bins.size(), "change": mean}
    return pd.DataFrame(columns | {"lower": mean - margin, "upper": mean + margin})
