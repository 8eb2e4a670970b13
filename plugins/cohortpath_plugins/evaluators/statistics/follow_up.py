"""What became of people after a landmark, and scores at a horizon that allow for censoring."""

from collections.abc import Sequence

import attrs
import numpy as np
from statsmodels.stats.proportion import proportion_confint

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.outcomes import first_outcome
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.draws import Estimate, Statistic, observed, ratio
from cohortpath_plugins.evaluators.statistics.ranking import Ranking, auc

CENSORED, DEMENTIA, DEATH = 0, 1, 2
USUAL_HORIZONS = (1.0, 3.0, 5.0, 10.0)
# A default horizon needs this many events before it, and as many people followed to it.
ENOUGH = 10


@attrs.frozen(eq=False)
class FollowUp:
    """For each subject, the years from the landmark to the first of dementia, death or censoring.

    Attributes:
        duration: Those years; NaN where the outcome is unknown.
        cause: `CENSORED`, `DEMENTIA` or `DEATH`.
    """

    duration: Floats
    cause: Ints

    @classmethod
    def of(cls, cohort: Cohort, landmark: float) -> "FollowUp":
        """Everyone's follow-up. Those still at risk have a positive duration."""
        if "event" not in cohort.data:
            raise NotEstimable("The cohort records no time to dementia.")
        time, causes = first_outcome(cohort.rows)
        cause = np.where(
            causes["dementia"], DEMENTIA, np.where(causes.get("death", 0), DEATH, CENSORED)
        )
        # Rounded, so that times which differ by floating-point error tie.
        return cls(np.round((time - landmark) / TIME_TOLERANCE) / round(1 / TIME_TOLERANCE), cause)

    @classmethod
    def joined(cls, parts: Sequence["FollowUp"]) -> "FollowUp":
        durations, causes = zip(*((part.duration, part.cause) for part in parts), strict=True)
        return cls(np.concatenate(durations), np.concatenate(causes))

    def __getitem__(self, index: Array) -> "FollowUp":
        return FollowUp(self.duration[index], self.cause[index])

    def __len__(self) -> int:
        return len(self.cause)

    @property
    def event(self) -> Bools:
        return self.cause == DEMENTIA

    def cases(self, horizon: float) -> Bools:
        return self.event & (self.duration <= horizon)

    def support(self, horizon: float) -> int:
        """The fewer of the events by `horizon` and the people seen to be free of dementia then."""
        cases = self.cases(horizon)
        return int(min(cases.sum(), (~cases & (self.duration >= horizon)).sum()))

    def censoring_ends_before(self, horizon: float) -> bool:
        """Whether the longest follow-up is a censored one that falls short of `horizon`."""
        longest = self.duration.max()
        return bool(longest < horizon and (self.cause[self.duration == longest] == CENSORED).any())

    def usual_horizons(self) -> list[float]:
        """The usual horizons that the follow-up supports, or else the median time of an event."""
        usual = [horizon for horizon in USUAL_HORIZONS if self.support(horizon) >= ENOUGH]
        return usual or [float(np.median(self.duration[self.event]))]

    def censoring_weights(self, horizon: float) -> Statistic:
        """Weights under which those whose state at `horizon` is known stand for everyone.

        Each is divided by the Kaplan-Meier chance of being followed that long; the rest get 0.
        """
        lost = (self.cause == CENSORED) & (self.duration < horizon)
        # An event comes before a censoring at the same time.
        times = Ranking(2 * Ranking(np.minimum(self.duration, horizon)).rank + lost)

        def statistic(weights: Floats) -> Floats:
            remaining = times.totals(weights)[::-1].cumsum(axis=0)[::-1]
            hazard = np.nan_to_num(ratio(times.totals(weights * lost[:, None]), remaining))
            followed = np.cumprod(1 - hazard, axis=0)[times.rank]
            known = ~lost[:, None] & (weights > 0)
            return np.divide(weights, followed, out=np.zeros_like(weights), where=known)

        return statistic


def auc_at(scores: Floats, follow_up: FollowUp, horizon: float) -> Statistic:
    """The AUC of each row of `scores` for dementia by `horizon`. Earlier deaths are controls."""
    areas = [auc(score, follow_up.cases(horizon)) for score in scores]
    reweighted = follow_up.censoring_weights(horizon)

    def statistic(weights: Floats) -> Floats:
        weights = reweighted(weights)
        return np.array([area(weights) for area in areas])

    return statistic


def roc_at(score: Floats, follow_up: FollowUp, horizon: float) -> tuple[Floats, Floats]:
    """The curve whose area `auc_at` gives."""
    weights = observed(follow_up.censoring_weights(horizon), len(score))
    case = follow_up.cases(horizon)
    return Ranking(score).roc(weights * case, weights * ~case)


def brier_at(risks: Floats, follow_up: FollowUp, horizon: float) -> Statistic:
    """The mean squared error of each row of `risks`, the chances of dementia by `horizon`."""
    reweighted = follow_up.censoring_weights(horizon)
    errors = (risks - follow_up.cases(horizon)) ** 2
    return lambda weights: errors @ reweighted(weights) / weights.sum(axis=0)


def incidence_at(follow_up: FollowUp, horizon: float) -> Estimate:
    """The Aalen-Johansen share with dementia by `horizon`.

    The interval is Wilson's, on the weights' effective number of people. Unlike a bootstrap's, it
    does not shrink to nothing in a group with no event.
    """
    weights = observed(follow_up.censoring_weights(horizon), len(follow_up))
    share = min(float(weights @ follow_up.cases(horizon)) / len(follow_up), 1.0)
    people = weights.sum() ** 2 / (weights @ weights)
    lower, upper = proportion_confint(share * people, people, method="wilson")
    return Estimate(share, float(lower), float(upper))
