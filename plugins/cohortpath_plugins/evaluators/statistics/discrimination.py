"""How well held-out predictors order the times to dementia, and how they differ."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Floats
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.draws import Estimate, blocks, draw, observed
from cohortpath_plugins.evaluators.statistics.follow_up import auc_at, roc_at
from cohortpath_plugins.evaluators.statistics.predictors import INDEX, Predictors
from cohortpath_plugins.evaluators.statistics.ranking import auc, concordance

BALANCED_SAMPLES = 100
Key = tuple[str, str]


@attrs.frozen(eq=False)
class Discrimination:
    """Each predictor's accuracy, by (kind, name).

    Attributes:
        predictors: What was scored.
        horizon: The years at which the AUC is taken.
        c_index: Draws of the C-index, pooled over folds.
        auc: Draws of the time-dependent AUC. Empty if the follow-up does not reach the horizon.
        by_fold: The C-index within each fold that has a pair to compare.
        balanced: The C-index in samples with as many converters as others.
    """

    predictors: Predictors
    horizon: float
    c_index: dict[Key, Floats]
    auc: dict[Key, Floats]
    by_fold: pd.DataFrame
    balanced: dict[Key, Floats]

    @classmethod
    def of(
        cls, predictors: Predictors, horizon: float | None, replicates: int, seed: int
    ) -> "Discrimination":
        follow_up, keys = predictors.follow_up, predictors.scores.columns
        scores, n = predictors.scores.to_numpy().T, len(follow_up)
        statistic = concordance(scores, follow_up.duration, follow_up.event)
        if np.isnan(observed(statistic, n)).any():
            raise NotEstimable("Nobody was followed for longer than someone with an event.")
        horizon = horizon or max(follow_up.usual_horizons(), key=follow_up.support)
        auc = {}
        if follow_up.support(horizon):
            draws = draw(auc_at(scores, follow_up, horizon), n, replicates, seed)
            auc = dict(zip(keys, draws, strict=True))
        within = statistic(1.0 * (predictors.fold[:, None] == np.unique(predictors.fold)))
        balanced = np.hstack([statistic(each) for each in _balanced(predictors, seed)])
        return cls(
            predictors=predictors,
            horizon=horizon,
            c_index=dict(zip(keys, draw(statistic, n, replicates, seed), strict=True)),
            auc=auc,
            by_fold=pd.DataFrame(within.T, columns=keys).dropna(),
            balanced=dict(zip(keys, balanced, strict=True)),
        )

    def strongest(self, kind: str) -> list[Key]:
        """The predictors of one kind, from the highest pooled C-index down."""
        keys = [key for key in self.c_index if key[0] == kind]
        return sorted(keys, key=lambda key: -self.c_index[key][0])

    def lead(self, index: Key, baseline: Key) -> Estimate:
        """The paired difference in pooled C-index."""
        return Estimate.of(self.c_index[index] - self.c_index[baseline])

    def accuracy(self) -> pd.DataFrame:
        """A row for each predictor."""
        rows = []
        for key, draws in self.c_index.items():
            row = {"kind": key[0], "predictor": key[1], **Estimate.of(draws).columns("C-index")}
            if len(self.by_fold) > 1:
                row |= {"fold mean": self.by_fold[key].mean(), "fold SD": self.by_fold[key].std()}
            if self.auc:
                row |= {"horizon": self.horizon, **Estimate.of(self.auc[key]).columns("AUC")}
            rows.append(row)
        return pd.DataFrame(rows)

    def checks(self) -> pd.DataFrame:
        """The papers' logistic-regression AUC and balanced-sample C-index of each predictor."""
        converted, rows = self.predictors.follow_up.event, []
        for key, values in self.balanced.items():
            row: dict[str, Any] = {"kind": key[0], "predictor": key[1]}
            if key in self.predictors.log_odds and not converted.all():
                area = auc(self.predictors.log_odds[key].to_numpy(), converted)
                row["logistic AUC"] = float(observed(area, len(converted)))
            row |= {"balanced C-index": np.nanmean(values), "balanced SD": np.nanstd(values)}
            rows.append(row)
        return pd.DataFrame(rows)

    def differences(self) -> pd.DataFrame:
        """Each index minus each baseline."""
        rows = []
        for index in self.strongest(INDEX):
            for baseline in (key for key in self.c_index if key[0] != INDEX):
                row: dict[str, Any] = {"index": index[1], "baseline": baseline[1]}
                row |= self.lead(index, baseline).columns("C-index difference")
                if self.auc:
                    lead = Estimate.of(self.auc[index] - self.auc[baseline])
                    row |= lead.columns("AUC difference")
                if len(self.by_fold) > 1:
                    row["Wilcoxon p"] = signed_rank(self.by_fold[index] - self.by_fold[baseline])
                rows.append(row)
        return pd.DataFrame(rows)

    def curve(self, key: Key) -> tuple[Floats, Floats]:
        """False and true positive rates at the horizon."""
        score = self.predictors.scores[key].to_numpy()
        return roc_at(score, self.predictors.follow_up, self.horizon)


def signed_rank(differences: pd.Series) -> float:
    """Wilcoxon's one-sided p-value for differences above zero."""
    nonzero = differences[differences != 0]
    return float(stats.wilcoxon(nonzero, alternative="greater").pvalue) if len(nonzero) else 1.0


def _balanced(predictors: Predictors, seed: int) -> Iterator[Floats]:
    """Weights that keep the rarer outcome whole and as many of the other, drawn at random."""
    event, rng = predictors.follow_up.event, np.random.default_rng(seed)
    common = np.flatnonzero(event == (event.mean() > 0.5))
    kept = 1.0 * (np.arange(len(common)) < (len(event) - len(common) or len(common)))
    for count in blocks(len(event), BALANCED_SAMPLES):
        weights = np.ones((len(event), count))
        weights[common] = rng.permuted(np.tile(kept[:, None], count), axis=0)
        yield weights
