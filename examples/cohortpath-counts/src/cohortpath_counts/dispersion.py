"""Whether the Poisson emission is too narrow for the data."""

from typing import ClassVar

import attrs
import pandas as pd

import cohortpath


@attrs.frozen(kw_only=True)
class Dispersion(cohortpath.Evaluator):
    """The variance of each count within a state over its mean, which is 1 for Poisson counts.

    Attributes:
        warn_above: The ratio above which a count is called overdispersed.
    """

    title: ClassVar[str] = "Dispersion of counts"

    warn_above: float = 1.5

    def evaluate(self, study, run):
        cohort = study.cohort
        values = pd.DataFrame(cohort.rows.measurements, columns=list(cohort.features))
        counts = [name for name in run.fitted.features if _is_a_count(cohort, values, name)]
        if not (counts and run.fitted.n_states and run.folds):
            raise cohortpath.NotEstimable("Dispersion needs counts, discrete states and folds.")
        # `matched` fits share their labels, so the folds' states can be pooled.
        found = run.out_of_fold(cohort, lambda fold, held_out: fold.matched.predict(held_out))
        state = found["state"].values
        groups = [state[state >= 0]]
        if "cluster_probability" in found:
            groups.append(found["cluster_probability"].values.argmax(axis=1)[cohort.rows.subject])
        mean = values[counts].groupby(groups).transform("mean")
        ratio = ((values[counts] - mean) ** 2 / mean).mean()
        table = ratio.rename_axis("feature").reset_index(name="variance over mean")
        return cohortpath.Result(
            findings=[f"Within a state, variances are at most {ratio.max():.2f} times the mean."],
            warnings=[f"{name} is overdispersed." for name in ratio.index[ratio > self.warn_above]],
            method="Held-out visits were grouped by their likeliest state. That state is chosen "
            "from the same counts, so the ratios err on the low side.",
            metrics=ratio.to_dict(),
            tables={"ratios": cohortpath.Table(table, "A Poisson count has a ratio of 1.")},
        )


def _is_a_count(cohort, values, name):
    if name not in values or cohort.features[name].levels:
        return False
    seen = values[name].dropna()
    return bool(seen.any()) and bool(((seen >= 0) & (seen % 1 == 0)).all())
