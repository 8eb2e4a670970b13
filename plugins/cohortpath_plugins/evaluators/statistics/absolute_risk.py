"""Held-out chances of dementia by a horizon, and how they compare with what happened."""

from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Array, Floats
from cohortpath_plugins.evaluators.shared.held_out import AtRisk, Scoring, take
from cohortpath_plugins.evaluators.statistics.draws import Estimate, draw
from cohortpath_plugins.evaluators.statistics.follow_up import (
    FollowUp,
    auc_at,
    brier_at,
    incidence_at,
)
from cohortpath_plugins.evaluators.statistics.ranking import concordance

PREDICTORS = ("model", "Cox model", "training incidence")
# A calibration group has at least this many people, and there are at most `MOST_GROUPS`.
GROUP_SIZE, MOST_GROUPS = 20, 5


def held_out_risks(
    scoring: Scoring, part: AtRisk, landmarks: Sequence[float], at: float, horizons: Sequence[float]
) -> Floats:
    """(horizons, `PREDICTORS`, subjects), after calibrating on the split's training subjects."""
    train = take(scoring.training, part.split.train)
    fitted = part.split.fitted.calibrate(train, landmarks=list(landmarks))
    own = fitted.risk(part.test, list(horizons), at=at).transpose("horizon", "subject").values
    rivals = [part.baselines.risks(names, horizons) for names in (part.inputs, [])]
    return np.stack(np.broadcast_arrays(own, *rivals), axis=1)


@attrs.frozen(eq=False)
class RiskAccuracy:
    """How the risks for one horizon fared.

    Attributes:
        draws: For "C-index", "AUC" and "Brier score", a row of draws for each of `PREDICTORS`
            that it applies to: the training incidence ranks nobody.
        calibration: The "predicted" and "observed" risk in groups of rising risk.
        predicted: The model's mean risk.
        observed: The share with dementia, allowing for censoring.
    """

    draws: dict[str, Floats]
    calibration: pd.DataFrame
    predicted: float
    observed: Estimate

    @classmethod
    def of(
        cls, risks: Floats, follow_up: FollowUp, horizon: float, replicates: int, seed: int
    ) -> "RiskAccuracy":
        statistics = {
            "C-index": concordance(risks[:2], follow_up.duration, follow_up.event),
            "AUC": auc_at(risks[:2], follow_up, horizon),
            "Brier score": brier_at(risks, follow_up, horizon),
        }
        rows = []
        for name, risk in zip(PREDICTORS[:2], risks, strict=False):
            groups = _groups(risk)
            for number, group in enumerate(np.unique(groups), 1):
                members = groups == group
                outcomes = follow_up[members]
                # Past its last follow-up, a group's incidence is not known.
                if not outcomes.censoring_ends_before(horizon):
                    row = {"predictor": name, "group": number, "subjects": len(outcomes)}
                    row |= {"predicted": risk[members].mean()}
                    rows.append(row | incidence_at(outcomes, horizon).columns("observed"))
        return cls(
            {
                name: draw(each, len(follow_up), replicates, seed)
                for name, each in statistics.items()
            },
            pd.DataFrame(rows),
            float(risks[0].mean()),
            incidence_at(follow_up, horizon),
        )

    def estimates(self, metric: str) -> dict[str, Estimate]:
        """Each predictor's value, and the paired difference of the model from each of the rest."""
        draws = dict(zip(PREDICTORS, self.draws[metric], strict=False))
        draws |= {f"model minus {name}": draws["model"] - draws[name] for name in list(draws)[1:]}
        return {name: Estimate.of(each) for name, each in draws.items()}

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"metric": metric, "predictor": name, **estimate.columns("value")}
            for metric in self.draws
            for name, estimate in self.estimates(metric).items()
        )


def _groups(risk: Floats) -> Array:
    count = min(MOST_GROUPS, len(risk) // GROUP_SIZE)
    edges = np.quantile(risk, np.arange(1, count) / max(count, 1))
    groups = np.searchsorted(edges, risk)
    # Ties can leave a group of one or two, whose row would be those people's data.
    return groups if np.bincount(groups)[groups].min() >= GROUP_SIZE / 4 else np.zeros(len(risk))
