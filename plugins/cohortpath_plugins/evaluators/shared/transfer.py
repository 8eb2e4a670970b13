"""A fitted model applied to an external cohort."""

from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import NotEstimable, listing
from cohortpath.study.evaluator import Result, Table
from cohortpath_plugins.evaluators.shared import grouping, markers, naming
from cohortpath_plugins.evaluators.shared.diagnoses import last_diagnosed
from cohortpath_plugins.evaluators.shared.less_data import (
    AGREEMENT_CAPTION,
    agreement_table,
    with_less_data,
)
from cohortpath_plugins.evaluators.shared.wording import chi_square_text, counts_table, skipping
from cohortpath_plugins.evaluators.statistics import contingency, paths
from cohortpath_plugins.evaluators.statistics.slopes import group_slopes

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel


@attrs.frozen
class Transfer:
    """The fit to all the training data, applied unchanged to one external cohort."""

    name: str
    key: str
    cohort: Cohort
    fitted: "FittedModel"
    result: Result

    @property
    def metrics(self) -> dict[str, object]:
        return self.result.metrics.setdefault("external", {}).setdefault(self.name, {})

    def score(self) -> None:
        """Note what the cohort lacks, and how likely the model finds the rest."""
        known = markers.levels_of(self.cohort)
        present = [name for name in known if not np.isnan(column(self.cohort, name)).all()]
        inputs = dict.fromkeys([*self.fitted.features, *self.fitted.covariates])
        absent = [name for name in inputs if name not in present]
        if set(self.fitted.features) <= set(absent):
            raise NotEstimable("it has none of the model's features.")
        score = float(self.fitted.score(self.cohort).mean())
        self.metrics.update(subjects=len(self.cohort), absent=absent, mean_log_likelihood=score)
        # The model itself warns of what it has no column for, after any imputation.
        columns = markers.levels_of(self.fitted.pipeline.view(self.cohort).stages[-1])
        if empty := [name for name in absent if name in columns]:
            self.result.warnings.append(f"Nobody in {self.name} has a value of {listing(empty)}.")

    def groups(
        self, kind: naming.Kind, original: bool
    ) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
        """Profile the cohort's groups; return their counts by diagnosis and their mean path."""
        cohort, fitted, result = self.cohort, self.fitted, self.result

        def assign(part: Cohort) -> xr.Dataset:
            return grouping.assignments(fitted, part)

        group = grouping.by_visit(fitted, assign(cohort), cohort, kind)
        first, counts, path = group[grouping.first_rows(cohort)], None, None
        self.metrics["first_visit_groups"] = first.value_counts().to_dict()
        found = with_less_data(cohort, fitted, kind, group, assign, result, f" in {self.name}")
        self.metrics["agreement"] = found
        caption = f"{self.name}. {AGREEMENT_CAPTION.format(kind)}"
        result.tables[f"{self.key}_agreement"] = Table(agreement_table(found), caption)
        with skipping(result, f"{kind.capitalize()}s against diagnosis in {self.name}"):
            at, final = last_diagnosed(cohort, original)
            counts = contingency.cross_counts(group[at], final)
            caption = f"{self.name}: subjects by final diagnosis and {kind}."
            result.tables[f"{self.key}_diagnosis"] = counts_table(counts, kind, caption)
            test = self.metrics["diagnosis"] = contingency.chi_square(counts)
            result.findings.append(
                f"In {self.name}, Cramér's V of {kind} with final diagnosis was "
                f"{test['cramers_v']:.2f} ({chi_square_text(test)})."
            )
        with skipping(result, f"Decline by {kind} in {self.name}"):
            scale = markers.scale(cohort)
            path = paths.mean_path(cohort, grouping.memberships(first), scale)
            self._decline(kind, scale)
        return counts, path

    def _decline(self, kind: naming.Kind, scale: str) -> None:
        rows, start = self.cohort.rows, self.cohort.until(0)
        assigned = grouping.assignments(self.fitted, start)
        group = grouping.by_visit(self.fitted, assigned, start, kind)
        values = column(self.cohort, scale)
        fit = group_slopes(values, rows.time, group[rows.subject], rows.subject, random_slope=True)
        self.metrics["trends"] = {scale: fit.trends.set_index("group").to_dict("index")}
        self.result.tables[f"{self.key}_trends"] = Table(
            fit.trends,
            f"{self.name}: yearly change in {scale} by {kind} from the first visit alone.",
        )
