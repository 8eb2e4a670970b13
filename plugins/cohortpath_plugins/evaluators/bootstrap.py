"""Intervals for a model's parameters, from refits to resampled subjects."""

from collections import Counter

import attrs
import numpy as np
import pandas as pd

from cohortpath.errors import NotEstimable, listing
from cohortpath.parallel import gather
from cohortpath.study.evaluator import Evaluator, ModelRun, Result, Study, Table
from cohortpath_plugins.evaluators.shared.held_out import REPLICATES
from cohortpath_plugins.evaluators.statistics.draws import Estimate
from cohortpath_plugins.evaluators.statistics.refits import Original, Refit, refit, unidentified

FEWEST_REFITS = 10


@attrs.frozen(kw_only=True)
class Bootstrap(Evaluator):
    """Intervals for the parameters, and the stability of groups, from refits.

    Attributes:
        replicates: How many times to resample the subjects and fit the model again.
    """

    title = "Bootstrap"
    refits = True

    replicates: int = attrs.field(default=200, validator=REPLICATES)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        training = study.cohort.select(sorted(run.trained_on or study.cohort.subjects))
        original = Original.of(run.fitted, training, study.seed)
        refits = gather(study.executor, refit, original, range(self.replicates))
        usable = [each for each in refits if not each.failure]
        failures = Counter(each.failure for each in refits if each.failure)
        reasons = listing(f"{count} {failure}" for failure, count in failures.most_common())
        if len(usable) < FEWEST_REFITS:
            raise NotEstimable(
                f"Only {len(usable)} of {self.replicates} refits can be used ({reasons})."
            )
        result = Result(method=self._method())
        result.metrics = {
            "replicates": self.replicates,
            "used": len(usable),
            "failed": {**failures},
        }
        finding = f"{len(usable)} of {self.replicates} refits to resampled subjects could be used."
        if len(run.fitted.clusters) > 1 or run.fitted.n_states > 1:
            agreement = np.quantile([each.agreement for each in usable], [0.5, 0.025])
            result.metrics["median agreement"] = agreement[0]
            finding += (
                f" The median one puts {agreement[0]:.0%} of people in the same group as the "
                f"original fit, and 97.5% of them put at least {agreement[1]:.0%}."
            )
        result.findings.append(finding)
        if failures:
            result.warnings.append(
                f"{failures.total()} of {self.replicates} refits failed ({reasons}). The intervals "
                "leave them out, and so may be too narrow."
            )
        if unfinished := sum(not each.converged for each in usable):
            result.warnings.append(f"{unfinished} of the refits used ran out of iterations.")
        if latent := unidentified(run.fitted):
            result.skipped.append(
                f"No intervals for {listing(latent)}: latent coordinates can be rotated without "
                "changing the model, so their values differ arbitrarily between refits."
            )
        result.tables["parameters"] = Table(
            intervals(original.parameters, usable),
            "Each parameter with its bootstrap standard error and 95% percentile interval.",
        )
        return result

    def _method(self) -> str:
        return (
            f"The training subjects were resampled {self.replicates:,} times. Each time the model "
            "was fitted from fresh starts at the chosen size, and its clusters and states were "
            "matched to the original fit's. The intervals take that size as given."
        )


def intervals(original: pd.Series, refits: list[Refit]) -> pd.DataFrame:
    """A row for each parameter."""
    draws = np.column_stack([original, *(each.parameters for each in refits)])
    rows = [Estimate.of(row).columns("estimate") | {"SE": row[1:].std(ddof=1)} for row in draws]
    return pd.DataFrame(rows, original.index).reset_index()
