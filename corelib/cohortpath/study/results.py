"""What a run returns."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import attrs

from cohortpath.errors import ConfigError, suggest
from cohortpath.study.evaluator import Study
from cohortpath.study.predictions import Predictions
from cohortpath.study.section import Section


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Results:
    """A finished study. In a notebook it displays as its report.

    Attributes:
        study: The cohorts and each model's fits, as evaluators are given them.
        sections: What each evaluator found for each model.
        predictions: For each model, out of fold and then on each external cohort.
        metrics: The contents of `metrics.json`.
        folder: Where the outputs are.
        html: The report.
    """

    study: Study
    sections: list[Section]
    predictions: list[Predictions]
    metrics: Mapping[str, Any]
    folder: Path
    html: str

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def section(self, evaluator: str, model: str | None = None) -> Section:
        """An evaluator's section for a model, or with no model its comparison of them all."""
        found = {each.model: each for each in self.sections if each.evaluator == evaluator}
        if not found:
            labels = [each.evaluator for each in self.sections]
            raise ConfigError(f"{evaluator!r} did not run. {suggest(evaluator, labels)}")
        if model not in found:
            raise ConfigError(
                f"{evaluator!r} has no section for {model!r}. {suggest(model, found)}"
            )
        return found[model]

    def __repr__(self) -> str:
        failed = [each for each in self.sections if each.crash]
        lines = [f"Report: {self.report}"]
        lines += [f"  {each.evaluator} failed on {each.model or 'all models'}" for each in failed]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        # In a frame of this kind, a bare "#anchor" would load the notebook's own page.
        page = self.html.replace('href="#', 'href="about:srcdoc#')
        return f'<iframe sandbox srcdoc="{escape(page)}" width="100%" height="700"></iframe>'
