"""The keys of a study file that belong to no component."""

from pathlib import Path
from typing import Any, Literal

import attrs
from attrs import validators


@attrs.frozen(kw_only=True)
class StudyKeys:
    """A cohortpath study.

    Attributes:
        title: The report's heading. The default is the study file's name.
        seed: Fixes the folds, the starts and every resampling.
        cohort: The cohort that the models are fitted to, as [cohort].
        external: Cohorts scored with the fitted models, each as [external.NAME].
        models: The models, each as [models.NAME].
        validation: How the subjects are split into folds.
        evaluators: The analyses, each as [[evaluators]]. Without any, the default ones run.
    """

    title: str = ""
    seed: int = attrs.field(default=0, validator=[validators.ge(0), validators.lt(2**32)])
    cohort: dict[str, Any]
    external: dict[str, Any] = attrs.field(factory=dict)
    models: dict[str, Any] = attrs.field()
    validation: dict[str, Any] = attrs.field(factory=dict)
    evaluators: tuple[Any, ...] | None = None

    @models.validator
    def _has_a_model(self, _: object, models: dict[str, Any]) -> None:
        if not models:
            raise ValueError("a study needs a model, as [models.NAME].")


@attrs.frozen(kw_only=True)
class CohortKeys:
    """A cohort. Its other keys are the adapter's options.

    Attributes:
        adapter: The adapter that reads it.
        path: The file or folder, relative to the study file.
        prepare: Transforms that learn nothing, applied once before the folds are made.
        as_features: Outcomes that the models may see. They are then not label-free.
    """

    adapter: str
    path: Path
    prepare: tuple[Any, ...] = ()
    as_features: tuple[Literal["diagnosis", "death"], ...] = ()


@attrs.frozen(kw_only=True)
class ModelKeys:
    """A model. Its other keys are the preset's options, or else those of a composition.

    Attributes:
        preset: The preset. Leave it out to compose `dynamics` and `emission` yourself.
        train_on: Conditions that pick the subjects to fit to. Everyone is scored.
        relabel: Whether to letter the clusters by their share of dementia in the training data.
        calibrate: The landmarks, in years, at which to fit the saved model's risks. The default
            is [0] where that is estimable.
    """

    preset: str | None = None
    train_on: dict[str, Any] = attrs.field(factory=dict)
    relabel: bool = False
    calibrate: tuple[float, ...] | None = attrs.field(default=None)

    @calibrate.validator
    def _are_times(self, _: object, landmarks: tuple[float, ...] | None) -> None:
        if not all(0 <= landmark < float("inf") for landmark in landmarks or ()):
            raise ValueError("'calibrate' must be years since the first visit, zero or more.")
