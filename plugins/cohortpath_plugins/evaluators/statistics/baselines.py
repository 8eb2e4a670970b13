"""Plain predictors of dementia, learned from training subjects' latest measurements."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.model.cox import fit_cox
from cohortpath.model.layout import AGE
from cohortpath_plugins.evaluators.statistics.draws import observed
from cohortpath_plugins.evaluators.statistics.follow_up import DEATH, DEMENTIA, FollowUp
from cohortpath_plugins.evaluators.statistics.ranking import Ranking, concordance

# A subject's share of the ridge penalty on standardised inputs, as in lifelines' `penalizer`.
PENALTY = 0.01
# Hazards are summed over this many steps up to a horizon, which keeps absolute risks linear in n.
STEPS = 100

Markers = dict[str, pd.DataFrame]


def latest_markers(history: Cohort) -> Markers:
    """The last measured value of each feature and covariate, as columns with a row a subject.

    A categorical one has a column for each level, named by its label: codes differ by cohort.
    Those that nobody has are left out.
    """
    rows = history.rows
    assert rows.covariates is not None
    levels = [(each.name, each.levels) for each in rows.features] + [*history.covariates.items()]
    values = pd.DataFrame(np.hstack([rows.measurements, rows.covariates]))
    if (AGE, ()) in levels:
        # Everyone has aged equally by a landmark, however long ago their last visit was.
        values[levels.index((AGE, ()))] -= rows.time
    last = values.groupby(rows.subject).last().reindex(range(len(history))).to_numpy()
    markers: Markers = {}
    for (name, labels), column in zip(levels, last.T[:, :, None], strict=True):
        if labels:
            column = np.where(np.isnan(column), np.nan, column == np.arange(len(labels)))
        if not np.isnan(column).all():
            markers.setdefault(name, pd.DataFrame(column, columns=list(labels or [name])))
    return markers


@attrs.frozen(eq=False)
class Baselines:
    """Predictors for test subjects, from nothing but the training subjects' outcomes.

    Attributes:
        train: Each marker's (subjects, columns) values, a gap filled with the training median.
        test: The same for the test subjects.
        follow_up: The training subjects' outcomes.
    """

    train: dict[str, Floats]
    test: dict[str, Floats]
    follow_up: FollowUp

    @classmethod
    def of(cls, train: Markers, test: Markers, follow_up: FollowUp) -> "Baselines":
        """From the markers that vary in training and that the test cohort has."""
        baselines = cls({}, {}, follow_up)
        for name in filter(test.__contains__, train):
            known = train[name].to_numpy()
            varying = np.fmax.reduce(known) > np.fmin.reduce(known)
            if varying.any():
                new = test[name].reindex(columns=train[name].columns, fill_value=0.0).to_numpy()
                median = np.nanmedian(known[:, varying], axis=0)
                for filled, values in ((baselines.train, known), (baselines.test, new)):
                    kept = values[:, varying]
                    filled[name] = np.where(np.isnan(kept), median, kept)
        return baselines

    def training_concordance(self, names: Sequence[str]) -> Floats:
        """The C-index among the training subjects of each marker alone."""
        scores = np.array([self._alone(name)[0] for name in names])
        statistic = concordance(scores, self.follow_up.duration, self.follow_up.event)
        return np.nan_to_num(observed(statistic, len(self.follow_up)), nan=0.5)

    def single(self, name: str, training_concordance: float) -> Floats:
        """One marker, signed so that higher is worse."""
        return self._alone(name)[1] * (1 if training_concordance >= 0.5 else -1)

    def design(self, names: Iterable[str]) -> tuple[Floats, Floats]:
        """The training and test columns of these markers, standardised as in training."""
        names = list(names)
        if not names:
            return np.empty((len(self.follow_up), 0)), np.empty((1, 0))
        train = np.hstack([self.train[name] for name in names])
        test = np.hstack([self.test[name] for name in names])
        return standardised(train, test)

    def cox(self, names: Iterable[str], cause: int = DEMENTIA) -> tuple[Floats, Floats]:
        """The training and test log hazard ratios of a ridge Cox model on these markers."""
        train, test = self.design(names)
        event = self.follow_up.cause == cause
        coefficients = np.zeros(train.shape[1])
        if train.size and event.any():
            coefficients = fit_cox(train, self.follow_up.duration, event, PENALTY * len(train))
        return train @ coefficients, test @ coefficients

    def risks(self, names: Sequence[str], horizons: Sequence[float]) -> Floats:
        """(horizons, subjects) chances of dementia, from a Cox model for it and one for death.

        With no names there is one column: the training subjects' incidence.
        """
        times = Ranking(self.follow_up.duration)
        grids = np.linspace(0, horizons, STEPS + 1, axis=1)
        steps, ratios = [], []
        for cause in (DEMENTIA, DEATH):
            train, test = map(np.exp, self.cox(names, cause))
            jumps = times.totals(1.0 * (self.follow_up.cause == cause))
            breslow = np.cumsum(np.append(0, jumps / times.totals(train)[::-1].cumsum()[::-1]))
            steps.append(np.diff(breslow[np.searchsorted(times.distinct, grids, side="right")]))
            ratios.append(test)
        risk, free = np.zeros((len(grids), len(test))), np.ones((len(grids), len(test)))
        for step in np.array(steps).transpose(2, 0, 1):
            hazards = step[:, :, None] * np.array(ratios)[:, None, :]
            total = hazards.sum(axis=0)
            leaving = free * -np.expm1(-total)
            to_dementia = np.divide(hazards[0], total, out=np.zeros_like(total), where=total > 0)
            risk += leaving * to_dementia
            free -= leaving
        return risk

    def _alone(self, name: str) -> tuple[Floats, Floats]:
        if self.train[name].shape[1] > 1:
            return self.cox([name])
        return self.train[name][:, 0], self.test[name][:, 0]


def standardised(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    """Both sets of columns on the training set's scale."""
    centre, spread = train.mean(axis=0), train.std(axis=0)
    spread[spread == 0] = 1
    return (train - centre) / spread, (test - centre) / spread
