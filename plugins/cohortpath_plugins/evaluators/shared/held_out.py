"""Who is scored by which fit, and what was known of them at a landmark."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Bools, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import NotEstimable
from cohortpath.model.options import between
from cohortpath.model.prognosis import MAX_SILENCE
from cohortpath.study.evaluator import ModelRun, Result, Study, Table
from cohortpath_plugins.evaluators.shared.wording import landmark_text
from cohortpath_plugins.evaluators.statistics.baselines import Baselines, latest_markers
from cohortpath_plugins.evaluators.statistics.follow_up import FollowUp
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

CROSS_VALIDATION = "cross-validation"
# Years since the first visit; the upper limit catches an age given by mistake.
LANDMARK = between(0, MAX_SILENCE)
POSITIVE = attrs.validators.and_(attrs.validators.gt(0.0), attrs.validators.lt(np.inf))
LANDMARKS: Any = attrs.validators.deep_iterable(LANDMARK, attrs.validators.min_len(1))
# Fewer replicates cannot place the ends of a 95% interval.
REPLICATES = attrs.validators.ge(20)


@attrs.frozen(eq=False)
class Split:
    """A fit, with the positions of the subjects it may have seen and of those it is scored on."""

    fitted: "FittedModel"
    train: Ints
    test: Ints


@attrs.frozen(eq=False)
class AtRisk:
    """One split's subjects who were free of dementia at a landmark.

    Attributes:
        split: All the split's subjects.
        train: The training subjects' data up to the landmark.
        test: The same for the test subjects.
        follow_up: The test subjects' outcomes.
        baselines: Plain predictors for them.
    """

    split: Split
    train: Cohort
    test: Cohort
    follow_up: FollowUp
    baselines: Baselines

    @property
    def inputs(self) -> list[str]:
        """The model's features and covariates that the baselines can use."""
        fitted = self.split.fitted
        return self.usable([*fitted.features, *fitted.covariates])

    def usable(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name in self.baselines.train]


@attrs.frozen(eq=False)
class Scoring:
    """A cohort scored by fits that never saw it: the study's own by folds, or an external one."""

    name: str
    training: Cohort
    scored: Cohort
    splits: list[Split]

    @classmethod
    def by_folds(cls, cohort: Cohort, run: ModelRun) -> "Scoring":
        if not run.folds:
            raise NotEstimable("The study has no folds, so nobody is held out.")
        splits = [
            Split(fold.fitted, positions(cohort, fold.train), positions(cohort, fold.test))
            for fold in run.folds
        ]
        return cls(CROSS_VALIDATION, cohort, cohort, splits)

    @classmethod
    def all_of(cls, study: Study, run: ModelRun) -> list["Scoring"]:
        scorings = [cls.by_folds(study.cohort, run)]
        for name, cohort in study.external.items():
            split = Split(run.fitted, positions(study.cohort), positions(cohort))
            scorings.append(cls(f"{name} (external)", study.cohort, cohort, [split]))
        return scorings

    def at_risk(self, landmark: float | None, skipped: list[str]) -> list[AtRisk]:
        """The splits that can be scored. With no landmark: whole histories, prevalent cases too."""
        sides = [_Known.of(cohort, landmark) for cohort in (self.training, self.scored)]
        training, scored = sides
        events = scored.follow_up.event[scored.included].sum()
        if events < 2 or scored.included.sum() < 2 * FEWEST:
            raise NotEstimable(
                f"There are too few to score: {scored.included.sum():,} at risk, with {events:,} "
                "later events."
            )
        markers = [latest_markers(side.history) for side in sides]
        parts = []
        for number, split in enumerate(self.splits, 1):
            train = split.train[training.included[split.train]]
            test = split.test[scored.included[split.test]]
            if not training.follow_up.event[train].any():
                skipped.append(
                    f"{self.where(landmark)}: fold {number} is not scored, because none of its "
                    "training subjects has an event to learn from."
                )
            elif len(test):
                own = [
                    {name: values.iloc[who] for name, values in side.items()}
                    for side, who in zip(markers, (train, test), strict=True)
                ]
                baselines = Baselines.of(own[0], own[1], training.follow_up[train])
                histories = take(training.history, train), take(scored.history, test)
                parts.append(AtRisk(split, *histories, scored.follow_up[test], baselines))
        if not any(part.follow_up.event.any() for part in parts):
            raise NotEstimable("No fold has events among both its training and its test subjects.")
        return parts

    def where(self, landmark: float | None) -> str:
        """The start of a sentence about this cohort at this landmark."""
        return f"In {self.name}, {when(landmark)}"


@attrs.frozen(eq=False)
class _Known:
    history: Cohort
    follow_up: FollowUp
    included: Bools

    @classmethod
    def of(cls, cohort: Cohort, landmark: float | None) -> "_Known":
        follow_up = FollowUp.of(cohort, landmark or 0.0)
        if landmark is None:
            follow_up = attrs.evolve(follow_up, duration=np.maximum(follow_up.duration, 0))
            return cls(cohort, follow_up, follow_up.duration >= 0)
        return cls(cohort.until(landmark), follow_up, follow_up.duration > 0)


def positions(cohort: Cohort, subjects: Iterable[str] | None = None) -> Ints:
    """In order of identifier, so that resamples do not depend on the order of a file's rows."""
    ordered = sorted(cohort.subjects if subjects is None else subjects)
    return cohort.data.indexes["subject"].get_indexer(ordered)


def take(cohort: Cohort, chosen: Ints) -> Cohort:
    return cohort.select(cohort.data["subject"].values[chosen])


def when(landmark: float | None) -> str:
    if landmark is None:
        return "retrospectively (not a prediction)"
    return f"from {landmark_text(landmark)}"


def key(landmark: float | None) -> str:
    """A landmark's name among metrics and figures."""
    return "retrospective" if landmark is None else f"year-{landmark:g}"


def metrics_of(result: Result, scoring: Scoring, landmark: float | None) -> dict[str, Any]:
    """The part of the result's metrics for one cohort at one landmark."""
    return result.metrics.setdefault(scoring.name, {}).setdefault(key(landmark), {})


def labelled(frame: pd.DataFrame, scoring: Scoring, landmark: float | None) -> pd.DataFrame:
    """The rows with their cohort and landmark in front."""
    labels = {"cohort": scoring.name, "landmark": key(landmark).replace("-", " ")}
    return frame.assign(**labels)[[*labels, *frame.columns]]


def stacked(
    parts: Mapping[str, list[pd.DataFrame]], captions: Mapping[str, str], result: Result
) -> dict[str, Table]:
    """One table from each list of parts. With no parts at all, the evaluator does not apply."""
    if not parts:
        raise NotEstimable(" ".join(result.skipped))
    frames = {name: pd.concat(each, ignore_index=True) for name, each in parts.items()}
    return {name: Table(frame, captions[name]) for name, frame in frames.items() if len(frame)}
