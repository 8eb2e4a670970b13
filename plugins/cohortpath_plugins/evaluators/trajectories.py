"""Each group's mean path through the features."""

from itertools import pairwise
from typing import ClassVar, Literal

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.paths import draw_joint_paths, draw_mean_paths
from cohortpath_plugins.evaluators.shared import grouping, markers, naming
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics import paths


@attrs.frozen(kw_only=True)
class Trajectories(Evaluator):
    """Each cluster's mean path through the features, with confidence regions.

    Attributes:
        by: What to group by: by default clusters, or else the stage at the first visit.
        features: The features to show over time; by default a clinical scale and up to three more.
        pairs: The (x, y) pairs of features to show against each other.
        step: The years between the times shown; by default near the usual gap between visits.
        region: What a pair's ellipses show: the 95% region of the "mean", or subjects' "spread".
    """

    title: ClassVar[str] = "Trajectories"
    default: ClassVar[bool] = True

    by: naming.Kind | None = None
    features: tuple[str, ...] | None = None
    pairs: tuple[tuple[str, str], ...] | None = None
    step: float | None = attrs.field(default=None, validator=paths.STEP)
    region: Literal["mean", "spread"] = "mean"

    def check(self, cohort: Cohort) -> None:
        markers.require(cohort, "features", self.features or (), numeric=True)
        markers.require(cohort, "pairs", sum(self.pairs or (), ()), numeric=True)

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, step = study.cohort, self.step or paths.time_step(study.cohort)
        kind, weights = self._weights(cohort, run)
        cascade = markers.cascade(cohort, run.fitted.features)
        features = self.features or tuple(dict.fromkeys([markers.scale(cohort), *cascade]))
        pairs = list(pairwise(cascade)) if self.pairs is None else self.pairs
        labels = {name: markers.label(cohort, name) for name in cohort.features}
        result = Result(method=_METHOD.format(fewest=paths.FEWEST_AT_A_TIME))
        # Many overlapping ellipses would hide the paths.
        stride = self.step or paths.time_step(cohort, parts=4)
        means, planes = [], []
        for feature in features:
            with skipping(result, f"The path of {feature}"):
                means.append(paths.mean_path(cohort, weights, feature, step))
        for x, y in pairs:
            with skipping(result, f"The path of {y} against {x}"):
                planes.append(paths.joint_path(cohort, weights, x, y, stride))
        by = f"by {kind}" if kind in ("cluster", "group") else f"by {kind} at the first visit"
        if means:
            table = pd.concat(means, ignore_index=True)
            caption = f"Means over time {by}, with 95% intervals."
            result.tables["mean_paths"] = Table(table, caption)
            result.figures["mean_paths"] = Plot(draw_mean_paths(table, kind, labels), caption)
            result.findings.append(_finding(means[0], kind))
            result.metrics = {"step": step, "first_mean": _first_means(table)}
            if absent := [name for name in weights if name not in set(table["group"])]:
                result.skipped.append(
                    f"The path of {kind} {', '.join(absent)}: fewer than "
                    f"{paths.FEWEST_AT_A_TIME} subjects at every time."
                )
        if planes:
            spread = self.region == "spread"
            shading = "hold half of the subjects" if spread else "are 95% regions of the mean"
            caption = f"Mean paths {by}, in steps of {stride:.3g} years."
            result.tables["joint_paths"] = Table(pd.concat(planes, ignore_index=True), caption)
            figure = draw_joint_paths(planes, kind, labels, spread)
            result.figures["joint_paths"] = Plot(figure, f"{caption} Ellipses {shading}.")
        return result

    def _weights(self, cohort: Cohort, run: ModelRun) -> tuple[str, dict[str, Floats]]:
        if not (self.by or naming.kinds_of(run.fitted)):
            return "group", {"Everyone": np.ones(len(cohort))}
        kind = naming.kind_of(run.fitted, self.by)
        group = grouping.described(run, cohort, kind)[grouping.first_rows(cohort)]
        if kind != "cluster":
            return kind, grouping.memberships(group)
        chance = grouping.held_out(run, cohort)["cluster_probability"]
        weights = chance.transpose("cluster", "subject").values * (group.codes >= 0)
        return kind, dict(zip(group.categories, weights, strict=True))


_METHOD = (
    "Groups come from whole trajectories, out of fold, so these paths describe and do not predict. "
    "Each subject gives the visit nearest to each of the times shown, weighted for "
    "clusters by the probability of membership. A mean needs {fewest} subjects. Later means are "
    "of those who returned, who tend to be the healthier."
)


def _finding(path: pd.DataFrame, kind: str) -> str:
    ends = path.groupby("group", sort=False).agg(["first", "last"])
    clauses = [
        f"from {row['mean', 'first']:.3g} to {row['mean', 'last']:.3g} by year "
        f"{row['years', 'last']:g}" + ("" if kind == "group" else f" in {kind} {group}")
        for group, row in ends.iloc[sorted({0, len(ends) - 1})].iterrows()
    ]
    return f"Among those still seen, mean {path['feature'].iloc[0]} went {', and '.join(clauses)}."


def _first_means(table: pd.DataFrame) -> dict[str, dict[str, float]]:
    return {
        feature: own.groupby("group", sort=False)["mean"].first().to_dict()
        for feature, own in table.groupby("feature", sort=False)
    }
