"""A model's indices and the plain baselines, for held-out subjects at a landmark."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from cohortpath.arrays import Floats, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath_plugins.evaluators.shared.held_out import AtRisk
from cohortpath_plugins.evaluators.statistics.baselines import PENALTY, standardised
from cohortpath_plugins.evaluators.statistics.follow_up import FollowUp

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

INDEX, COX, PAIR, MARKER = "index", "Cox model", "pair", "marker"
PROGNOSTIC_INDEX = (INDEX, "prognostic_index")
ALL_INPUTS = (COX, "Cox on all inputs")


@attrs.frozen(eq=False)
class Predictors:
    """Held-out predictions, a row a subject and a column for each (kind, name); higher is worse.

    Attributes:
        scores: What ranks the subjects.
        log_odds: The same predictors through a logistic regression on conversion at any time.
            Empty if every training subject converts.
        follow_up: The subjects' outcomes.
        fold: Each subject's fold.
    """

    scores: pd.DataFrame
    log_odds: pd.DataFrame
    follow_up: FollowUp
    fold: Ints

    @classmethod
    def of(
        cls,
        parts: Sequence[AtRisk],
        landmark: float | None,
        markers: Sequence[str] | None = None,
        pairs: Sequence[tuple[str, str]] = (),
    ) -> "Predictors":
        """The predictors that every fold has."""
        folds = [_one_fold(part, landmark, markers, pairs) for part in parts]
        scores, log_odds = (pd.concat(each, join="inner") for each in zip(*folds, strict=True))
        fold = np.repeat(np.arange(len(parts)), [len(part.test) for part in parts])
        return cls(scores, log_odds, FollowUp.joined([part.follow_up for part in parts]), fold)


def indices(fitted: "FittedModel", history: Cohort, landmark: float | None) -> dict[str, Floats]:
    """The indices that this model has, each signed so that higher is worse."""
    predicted = fitted.predict(history, at=landmark)
    # Folds may choose different numbers of states, so the state is put on a scale from 0 to 1.
    scales = {"prognostic_index": 1, "health_index": -1, "last_state": max(fitted.n_states - 1, 1)}
    return {name: predicted[name].values / by for name, by in scales.items() if name in predicted}


def _one_fold(
    part: AtRisk,
    landmark: float | None,
    markers: Sequence[str] | None,
    pairs: Sequence[tuple[str, str]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    fitted, baselines = part.split.fitted, part.baselines
    train, test = (indices(fitted, history, landmark) for history in (part.train, part.test))
    scores = {(INDEX, name): values for name, values in test.items()}
    designs = {
        (INDEX, name): standardised(train[name][:, None], test[name][:, None]) for name in test
    }

    singles = part.usable(baselines.train if markers is None else markers)
    strength = baselines.training_concordance(singles) if singles else np.empty(0)
    models = {ALL_INPUTS: part.inputs}
    if fitted.covariates:
        models[COX, "Cox on the features alone"] = part.usable(fitted.features)
    if len(singles) > 2:
        strongest = np.argsort(-np.abs(strength - 0.5), kind="stable")[:2]
        models[PAIR, "Best pair in training"] = [singles[position] for position in strongest]
    models |= {
        (PAIR, " + ".join(pair)): list(pair) for pair in pairs if len(part.usable(pair)) == 2
    }
    for key, names in models.items():
        if names:
            scores[key], designs[key] = baselines.cox(names)[1], baselines.design(names)
    for name, trained in zip(singles, strength, strict=True):
        scores[MARKER, name] = baselines.single(name, trained)
        designs[MARKER, name] = baselines.design([name])

    converted = baselines.follow_up.event
    logistic = LogisticRegression(C=1 / (PENALTY * len(converted)), solver="newton-cholesky")
    log_odds = {
        key: logistic.fit(known, converted).decision_function(new)
        for key, (known, new) in designs.items()
        if not converted.all()
    }
    return pd.DataFrame(scores, part.test.subjects), pd.DataFrame(log_odds, part.test.subjects)
