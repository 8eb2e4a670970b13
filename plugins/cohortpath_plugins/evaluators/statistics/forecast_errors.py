"""The error and coverage of held-out forecasts, with intervals from resampling subjects."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import DIAGNOSES
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.draws import Estimate, draw, ratio
from cohortpath_plugins.evaluators.statistics.forecasts import FORECASTERS
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST
from cohortpath_plugins.evaluators.statistics.tadpole import (
    balanced_accuracy,
    multiclass_auc,
    weighted_error,
)

BASELINES = FORECASTERS[1:]
MAES = tuple(f"{name} MAE" for name in FORECASTERS)
COVERAGES = ("50% coverage", "90% coverage", "50% coverage by PIT", "90% coverage by PIT")
# Horizons are grouped by the nearest whole year, more coarsely as they grow.
_HORIZONS = {"0 to 1": 1.5, "2": 2.5, "3": 3.5, "4": 4.5, "5": 5.5, "6 to 7": 7.5}
_HORIZONS |= {"8 to 10": 10.5, "over 10": np.inf}


@attrs.frozen(eq=False)
class ForecastErrors:
    """How the forecasts of `forecast_values` fared.

    Attributes:
        values: Those forecasts by feature, with a column for each of `MAES` and `COVERAGES`.
        counts: (features, draws) how many values there are.
        means: For each of those columns, (features, draws) its mean.
    """

    values: dict[str, pd.DataFrame]
    counts: Floats
    means: dict[str, Floats]

    @classmethod
    def of(cls, values: Mapping[str, pd.DataFrame], replicates: int, seed: int) -> "ForecastErrors":
        scored = {name: _scored(frame) for name, frame in values.items()}
        columns = [*MAES, *COVERAGES]
        by_subject = [
            frame[columns].assign(count=1).groupby(frame["subject"]).sum()
            for frame in scored.values()
        ]
        # Sorted by identifier, so that the resamples do not depend on the order of the rows.
        sums = pd.concat(by_subject, axis=1).sort_index().fillna(0).to_numpy(float).T
        totals = draw(lambda weights: sums @ weights, sums.shape[1], replicates, seed)
        *parts, counts = totals.reshape(len(scored), len(columns) + 1, -1).transpose(1, 0, 2)
        means = {name: ratio(total, counts) for name, total in zip(columns, parts, strict=True)}
        return cls(scored, counts, means)

    def relative(self, baseline: str) -> Floats:
        """(features, draws) the model's MAE over a baseline's."""
        return ratio(self.means[MAES[0]], self.means[f"{baseline} MAE"])

    def overall(self, baseline: str) -> Estimate:
        """The geometric mean of `relative` over features."""
        return Estimate.of(_geometric_mean(self.relative(baseline)))

    def coverage(self, name: str) -> Estimate:
        """One of `COVERAGES`, pooled over features."""
        covered = np.nansum(self.means[name] * self.counts, axis=0)
        return Estimate.of(ratio(covered, self.counts.sum(axis=0)))

    def by_feature(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A table of errors, and one of what the intervals covered."""
        errors, intervals = [], []
        relative = {baseline: self.relative(baseline) for baseline in BASELINES}
        for position, (name, frame) in enumerate(self.values.items()):
            row = {"feature": name, "values": len(frame), **frame[list(MAES)].mean()}
            for baseline, draws in relative.items():
                row |= Estimate.of(draws[position]).columns(f"ratio to {baseline}")
            errors.append(row)
            intervals.append({"feature": name, **_intervals(frame, COVERAGES)})
        return pd.DataFrame(errors), pd.DataFrame(intervals)

    def by_horizon(self) -> pd.DataFrame:
        """A row for each feature and group of horizons that has `FEWEST` subjects."""
        rows = []
        for name, frame in self.values.items():
            groups = pd.cut(frame["years"], [0, *_HORIZONS.values()], labels=list(_HORIZONS))
            for label, part in frame.groupby(groups, observed=True):
                if part["subject"].nunique() >= FEWEST:
                    row = {"feature": name, "horizon": label, "mean years": part["years"].mean()}
                    row |= {"values": len(part), **{mae: part[mae].mean() for mae in MAES}}
                    rows.append(row | _intervals(part, COVERAGES[:2]))
        return pd.DataFrame(rows)

    def histogram(self, bins: int = 10) -> Floats:
        """The share of probability integral transforms in each of `bins` equal parts."""
        transforms = np.concatenate([frame["PIT"] for frame in self.values.values()])
        return np.histogram(transforms, bins, (0, 1))[0] / len(transforms)


def over_features(by_horizon: pd.DataFrame) -> pd.DataFrame:
    """`by_horizon` pooled: coverages by count, and the geometric mean of each ratio of MAEs."""
    rows = []
    for _, part in by_horizon.groupby("horizon"):
        names = ["mean years", *COVERAGES[:2]]
        row = dict(zip(names, np.average(part[names], axis=0, weights=part["values"]), strict=True))
        for baseline in BASELINES:
            relative = (part[MAES[0]] / part[f"{baseline} MAE"]).to_numpy()
            row[f"ratio to {baseline}"] = _geometric_mean(relative)
        rows.append(row)
    return pd.DataFrame(rows).sort_values("mean years")


def diagnosis_accuracy(
    forecasts: pd.DataFrame, replicates: int, seed: int
) -> dict[str, dict[str, Estimate]]:
    """The mAUC and BCA of the "model" and of the "last diagnosis", and their "difference"."""
    subject, subjects = pd.factorize(forecasts["subject"], sort=True)
    truth = forecasts["truth"].to_numpy()
    if len(set(truth)) < 2 or len(subjects) < FEWEST:
        raise NotEstimable("Too few later diagnoses differ.")
    rivals = forecasts[list(DIAGNOSES)].to_numpy(), np.eye(len(DIAGNOSES))[forecasts["last"]]
    accuracy = {}
    for name, metric in (("mAUC", multiclass_auc), ("BCA", balanced_accuracy)):
        own, last = (
            draw(metric(chances, truth, subject), len(subjects), replicates, seed)
            for chances in rivals
        )
        draws = {"model": own, "last diagnosis": last, "difference": own - last}
        accuracy[name] = {who: Estimate.of(each) for who, each in draws.items()}
    return accuracy


def _scored(frame: pd.DataFrame) -> pd.DataFrame:
    value, off_centre = frame["value"], (frame["PIT"] - 0.5).abs()
    columns = [(frame[name] - value).abs() for name in FORECASTERS]
    columns += [value.between(frame["25%"], frame["75%"]), value.between(frame["5%"], frame["95%"])]
    columns += [off_centre <= 0.25, off_centre <= 0.45]
    return frame.assign(**dict(zip([*MAES, *COVERAGES], columns, strict=True)))


def _intervals(frame: pd.DataFrame, coverages: tuple[str, ...]) -> dict[str, Any]:
    row = {name: frame[name].mean() for name in coverages}
    error, width = frame[MAES[0]].to_numpy(), (frame["75%"] - frame["25%"]).to_numpy()
    wes = weighted_error(error, width, frame["step"].min())
    return row | {"WES": wes, "CPA": abs(row["50% coverage"] - 0.5)}


def _geometric_mean(values: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.exp(np.log(values).mean(axis=0))
