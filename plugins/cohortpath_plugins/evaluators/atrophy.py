"""Where the brain has shrunk in each cluster, stage or state, against stable controls."""

from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Bools
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column, subjects_where
from cohortpath.errors import ConfigError, NotEstimable, listing
from cohortpath.study.evaluator import Evaluator, ModelRun, Plot, Result, Study, Table
from cohortpath_plugins.evaluators.figures.atlas import (
    Parcellation,
    cortical,
    download_destrieux,
    read_labels,
)
from cohortpath_plugins.evaluators.figures.regions import draw_heat_map, draw_surfaces
from cohortpath_plugins.evaluators.shared import grouping, markers, naming
from cohortpath_plugins.evaluators.shared.wording import skipping
from cohortpath_plugins.evaluators.statistics.regions import regional_differences
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST
from cohortpath_plugins.transforms.include import Condition

_MODALITIES = ("regions", "subcortex", "mri")
_HEAD_SIZES = ("icv", "etiv", "estimatedtotalintracranialvol")
_MAPS = {"percent": "Difference from controls (%)", "t": "t against controls"}


@attrs.frozen(kw_only=True)
class Atrophy(Evaluator):
    """Regional atrophy and t-maps by cluster, stage or state, against controls.

    Attributes:
        by: The groups to map. By default, every kind that the model has.
        features: The regions. By default, the modalities "regions", "subcortex" and "mri".
        controls: Who the controls are, as in a model's `train_on`.
        adjust_for: Covariates to allow for, such as age.
        threshold: Regions with a smaller absolute t are drawn in grey.
        left_labels: The left hemisphere's FreeSurfer annotation or GIFTI labels, on fsaverage.
        right_labels: The right hemisphere's.
        download_destrieux: Without label files, let nilearn download the Destrieux atlas.
    """

    title: ClassVar[str] = "Regional atrophy"

    by: naming.Kind | None = None
    features: tuple[str, ...] = ()
    controls: dict[str, Condition] = attrs.field(
        factory=lambda: {"transition": "stable CN"}, validator=attrs.validators.min_len(1)
    )
    adjust_for: tuple[str, ...] = ()
    threshold: float = attrs.field(default=1.3, validator=attrs.validators.ge(0))
    left_labels: Path | None = None
    right_labels: Path | None = None
    download_destrieux: bool = False

    def check(self, cohort: Cohort) -> None:
        markers.require(cohort, "features", self.features, numeric=True)
        markers.require(cohort, "adjust_for", self.adjust_for)
        if both := set(self.adjust_for) & set(self.features):
            raise ConfigError(f"adjust_for: {listing(sorted(both))} is also in 'features'.")
        # What the cohort or the installation lacks is for the report to say, not a mistake.
        with suppress(NotEstimable):
            subjects_where(cohort, self.controls)
        with suppress(NotEstimable):
            self._label_files()

    def evaluate(self, study: Study, run: ModelRun) -> Result:
        cohort, fitted = study.cohort, run.fitted
        coarsest = naming.kind_of(fitted, self.by)
        kinds = [coarsest] if self.by else naming.kinds_of(fitted)
        groups = {kind: grouping.described(run, cohort, kind) for kind in kinds}
        result = self.describe(cohort, {str(kind): group for kind, group in groups.items()})
        if inputs := [name for name in self._regions(cohort) if name in fitted.features]:
            result.warnings.append(
                f"The model was fitted on {listing(inputs)}, so its groups differ in these by "
                "construction: their t-values describe the groups and do not test them."
            )
        return result

    def describe(self, cohort: Cohort, groups: dict[str, pd.Categorical]) -> Result:
        """The analysis of any groupings, each by its name and with a value for every visit."""
        regions = pd.DataFrame({name: column(cohort, name) for name in self._regions(cohort)})
        control, covariates = self._is_control(cohort), self._covariates(cohort)
        result, atlas = Result(method=self._method()), {}
        with skipping(result, "Cortical surfaces"):
            atlas = self._atlas(list(regions), result)
        for kind, group in groups.items():
            with skipping(result, f"Atrophy by {kind}"):
                table = regional_differences(
                    regions, cohort.rows.subject, group, control, covariates
                )
                _report(cohort, kind, group, table, list(regions), result)
                self._draw(kind, table, list(regions), atlas, result)
        return result

    def _regions(self, cohort: Cohort) -> list[str]:
        names = list(self.features) or [
            name
            for name, feature in cohort.features.items()
            if feature.modality.casefold() in _MODALITIES
            and not feature.levels
            and name.casefold() not in _HEAD_SIZES
            and name not in self.adjust_for
        ]
        if not names:
            raise NotEstimable(
                "The cohort has no modality 'regions' or 'mri'. Name the regions in 'features'."
            )
        return names

    def _is_control(self, cohort: Cohort) -> Bools:
        controls = subjects_where(cohort, self.controls)
        if len(controls) < FEWEST:
            raise NotEstimable(
                f"Fewer than {FEWEST} people are controls. Say who they are in 'controls'."
            )
        return pd.Index(cohort.subjects).isin(controls)[cohort.rows.subject]

    def _covariates(self, cohort: Cohort) -> pd.DataFrame:
        """Numeric columns, with one for each level of a categorical covariate but its first."""
        columns = []
        for name in self.adjust_for:
            values, levels = column(cohort, name), markers.levels_of(cohort)[name]
            indicators = [values == code for code in range(1, len(levels))]
            columns += [np.where(np.isnan(values), np.nan, each) for each in indicators] or [values]
        return pd.DataFrame(dict(enumerate(columns)), index=range(len(cohort.rows.time)))

    def _label_files(self) -> dict[str, Parcellation]:
        paths = {"lh": self.left_labels, "rh": self.right_labels}
        return {side: read_labels(path) for side, path in paths.items() if path}

    def _atlas(self, regions: list[str], result: Result) -> dict[str, Parcellation]:
        parts = {name: found for name in regions if (found := cortical(name))}
        if not parts:
            raise NotEstimable("No feature is named like lh_<region>_<measure>.")
        atlas = self._label_files()
        if not atlas and self.download_destrieux:
            atlas = download_destrieux()
        if not atlas:
            raise NotEstimable("Give 'left_labels' and 'right_labels', or 'download_destrieux'.")
        unplaced = [
            name
            for name, (side, region, _) in parts.items()
            if side not in atlas or not atlas[side].has(region)
        ]
        if len(unplaced) == len(parts):
            raise NotEstimable("The labels name none of the regions, so they are of another atlas.")
        if unplaced:
            result.skipped.append(f"Not in the labels, so not on the cortex: {listing(unplaced)}.")
        return atlas

    def _draw(
        self,
        kind: str,
        table: pd.DataFrame,
        regions: list[str],
        atlas: dict[str, Parcellation],
        result: Result,
    ) -> None:
        wide = table.pivot(index="region", columns="group").reindex(regions)
        maps = {name: wide[name][table["group"].unique()] for name in _MAPS}
        passes = maps["t"].abs() >= self.threshold
        greys = f"Light grey: absolute t under {self.threshold:g}. Dark grey: not estimated."
        for name, label in _MAPS.items():
            if maps[name].notna().any(axis=None):
                figure = draw_heat_map(maps[name], passes, label, kind)
                result.figures[f"{name}_by_{kind}"] = Plot(figure, f"{label}, by {kind}. {greys}")
        measures: dict[str, dict[str, tuple[str, str]]] = {}
        for feature in table["region"].unique():
            side, region, measure = cortical(feature) or ("", "", "")
            if side in atlas and atlas[side].has(region):
                measures.setdefault(measure, {})[feature] = side, region
        for measure, places in measures.items():
            index = pd.MultiIndex.from_tuples(places.values())
            t, strong = (each.loc[list(places)].set_axis(index) for each in (maps["t"], passes))
            result.figures[f"cortex_{measure}_by_{kind}"] = Plot(
                draw_surfaces(t, strong, atlas, _MAPS["t"], kind),
                f"t-map of cortical {measure} against controls, by {kind}. {greys}",
            )

    def _method(self) -> str:
        adjusted = f", allowing for {listing(self.adjust_for)}" if self.adjust_for else ""
        return (
            "Groups come from whole trajectories, out of fold, so this describes and does not "
            "predict. Controls are left out of every group. Each person counts once in a group, "
            "with their mean over the visits spent in it. A linear model compares each group with "
            f"the controls{adjusted}, with HC2 standard errors and Welch's degrees of freedom; "
            "atrophy is that difference as a percentage of the controls' mean. q is the "
            "Benjamini-Hochberg correction over all of a table's regions and groups."
        )


def _report(
    cohort: Cohort,
    kind: str,
    group: pd.Categorical,
    table: pd.DataFrame,
    regions: list[str],
    result: Result,
) -> None:
    result.tables[f"by_{kind}"] = Table(
        table.rename(columns={"group": kind}),
        f"Each region in each {kind} against controls. Negative is smaller than in controls.",
    )
    result.metrics[kind] = {
        name: part.set_index("region")[["percent", "t", "q"]].to_dict("index")
        for name, part in table.groupby("group", sort=False)
    }
    if absent := len(group.categories) * len(regions) - len(table):
        result.skipped.append(
            f"{absent} comparisons by {kind}: each needs {FEWEST} controls and {FEWEST} other "
            "people, whose values vary."
        )
    # Ventricles grow with atrophy.
    growing = [name for name, feature in cohort.features.items() if feature.direction == 1]
    losses = table[(table["t"] < 0) & (table["q"] < 0.05) & ~table["region"].isin(growing)]
    if losses.empty:
        result.findings.append(f"No region is smaller in any {kind} than in controls at q < 0.05.")
        return
    worst = losses.sort_values(["percent", "t"]).iloc[0]
    size = "" if np.isnan(worst["percent"]) else f"{-worst['percent']:.1f}% "
    result.findings.append(
        f"The greatest atrophy is in {kind} {worst['group']}, where {worst['region']} is {size}"
        f"below controls (t = {worst['t']:.1f}); {len(losses)} of {len(table)} comparisons by "
        f"{kind} show a loss at q < 0.05."
    )
