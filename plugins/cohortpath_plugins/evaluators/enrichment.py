"""How far enrolling by the prognostic index would shrink a trial."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Bools, Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import NotEstimable
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.trial_size import draw_trial_sizes
from cohortpath_plugins.evaluators.shared import held_out, markers
from cohortpath_plugins.evaluators.shared.held_out import Scoring
from cohortpath_plugins.evaluators.shared.wording import landmark_text
from cohortpath_plugins.evaluators.statistics.draws import Estimate, draw, ratio
from cohortpath_plugins.evaluators.statistics.trial_size import (
    screen,
    trial_sizes,
    usual_length,
    yearly_change,
)

# A standard deviation from fewer people is too loose to size a trial with.
FEWEST_FOLLOWED = 10
_PROPORTION = attrs.validators.and_(attrs.validators.gt(0.0), attrs.validators.lt(1.0))


@attrs.frozen(kw_only=True)
class Enrichment(Evaluator):
    """How far selecting by the model would shrink a trial.

    Attributes:
        outcome: The feature whose yearly change the trial compares. The default is a usual
            clinical scale, else a cognition feature.
        landmark: When people are screened, in years since the first visit.
        years: The trial's length. The default is 2, or the median wait for the next measurement
            if that is longer.
        slowing: The share of the decline that the treatment would prevent.
        power: The chance of detecting that.
        alpha: The two-sided significance level.
        shares: The shares of people to enrol, worst index first. The first is the one reported
            in the findings.
        replicates: Bootstrap replicates behind each interval.
    """

    title = "Trial enrichment"
    default = True

    outcome: str | None = None
    landmark: float = attrs.field(default=0.0, validator=held_out.LANDMARK)
    years: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(held_out.POSITIVE)
    )
    slowing: float = attrs.field(
        default=0.25, validator=[held_out.POSITIVE, attrs.validators.le(1.0)]
    )
    power: float = attrs.field(default=0.8, validator=[attrs.validators.ge(0.5), _PROPORTION])
    alpha: float = attrs.field(default=0.05, validator=_PROPORTION)
    shares: tuple[float, ...] = attrs.field(
        default=(0.25, 0.75, 0.5, 0.1),
        validator=attrs.validators.deep_iterable(_PROPORTION, attrs.validators.min_len(1)),
    )
    replicates: int = attrs.field(default=1000, validator=held_out.REPLICATES)

    def check(self, cohort: Cohort) -> None:
        markers.require(cohort, "outcome", [self.outcome] if self.outcome else [], numeric=True)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, shares = study.cohort, sorted({1.0, *self.shares}, reverse=True)
        outcome = self.outcome or markers.scale(cohort)
        years = self.years or usual_length(cohort, outcome, self.landmark)
        candidates, enrolled = screen(Scoring.by_folds(cohort, run), self.landmark, shares)
        change = yearly_change(cohort, outcome, self.landmark, years)[candidates]
        if (~np.isnan(change)).sum() < FEWEST_FOLLOWED or not np.nanstd(change):
            raise NotEstimable(
                f"Too few people have a change in {outcome} from {landmark_text(self.landmark)} "
                f"to about {years:g} years later."
            )
        declared = cohort.features[outcome].direction if outcome in cohort.features else 0
        direction = declared or np.sign(np.nanmean(change))
        statistic = trial_sizes(direction * change, enrolled, self.slowing, self.power, self.alpha)
        draws = draw(statistic, len(change), self.replicates, study.seed)

        result, rows = Result(method=self._method(outcome, years)), []
        for place, share in enumerate(shares):
            try:
                rows.append({"share": share, **_row(change, enrolled[place], draws[:, place])})
            except NotEstimable as reason:
                result.skipped.append(f"Enrolling {_who(share)}: not estimable, as {reason}.")
        if not rows:
            raise NotEstimable(" ".join(result.skipped))
        sizes = pd.DataFrame(rows)
        trial = f"{self.slowing:.0%} slowing of decline in {outcome} over {years:g} years"
        reported = [share for share in (1.0, *self.shares) if share in set(sizes["share"])][:2]
        result.findings = _findings(trial, {s: draws[:, shares.index(s)] for s in reported})
        result.metrics = {"outcome": outcome, "years": years}
        result.metrics["shares"] = {f"{row['share']:g}": row for row in rows}
        caption = f"People needed to detect a {trial}, with 95% intervals."
        result.tables["sizes"] = Table(sizes, caption)
        result.figures["sizes"] = Plot(draw_trial_sizes(sizes), caption)
        return result

    def _method(self, outcome: str, years: float) -> str:
        return (
            f"People not known to have dementia at {landmark_text(self.landmark)} were screened "
            "by their held-out prognostic index, with thresholds from the training fold. The "
            f"outcome was the yearly change in {outcome} to the visit nearest {years:g} years "
            f"later. Sizes are for two equal arms, {self.power:.0%} power and a two-sided level "
            f"of {self.alpha:g}, by the normal approximation. They count completers: add an "
            f"allowance for dropout. Intervals are percentiles of {self.replicates:,} resamples."
        )


def _row(change: Floats, enrolled: Bools, draws: Floats) -> dict[str, Any]:
    followed = change[enrolled & ~np.isnan(change)]
    if len(followed) < FEWEST_FOLLOWED:
        raise NotEstimable(f"fewer than {FEWEST_FOLLOWED} of them were followed")
    if np.isinf(draws[0, 0]):
        raise NotEstimable("they do not decline on average")
    row = {"enrolled": enrolled.mean(), "followed": len(followed)}
    row |= {"yearly change": followed.mean(), "SD": followed.std(ddof=1)}
    for name, each in zip(("to randomise", "to screen"), draws, strict=True):
        row |= Estimate.of(each).columns(name)
    return row


def _findings(trial: str, draws: dict[float, Floats]) -> list[str]:
    """From the draws for everyone and for one share, or for whichever could be estimated."""
    sizes = [
        f"{Estimate.of(randomised):,.0f} if it enrols {_who(share)}"
        + (f", after screening {screened[0]:,.0f}" if share < 1 else "")
        for share, (randomised, screened) in draws.items()
    ]
    finding = f"To detect a {trial}, a trial must randomise {', or '.join(sizes)}."
    if len(draws) == 1 or 1 not in draws:
        return [finding]
    everyone, chosen = draws.values()
    relative = Estimate.of(ratio(chosen[0], everyone[0]))
    verdict = relative.verdict("a loss", "a saving", "no clear saving", than=1)
    who = _who(list(draws)[1])
    return [f"Enrolling {who} makes a trial {relative:.2f} times the size: {verdict}.", finding]


def _who(share: float) -> str:
    return "everyone" if share == 1 else f"the {share:.0%} with the worst prognostic index"
