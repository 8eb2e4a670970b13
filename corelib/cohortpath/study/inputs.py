"""Reads a study's cohorts and checks the study against them, before any fitting."""

import attrs
import numpy as np

from cohortpath.arrays import Bools, Ints
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import subjects_where
from cohortpath.errors import ConfigError
from cohortpath.study.config import CohortSpec, Config, ModelSpec, at_key

# The "fold" of the fit to all the data, which holds nobody out.
ALL = -1


@attrs.frozen(eq=False)
class Inputs:
    """A checked study and its data.

    Attributes:
        fold_of: Each subject's fold.
        eligible: For each model, the subjects that its `train_on` keeps.
    """

    config: Config
    cohort: Cohort
    external: dict[str, Cohort]
    fold_of: Ints
    eligible: dict[str, Bools]

    @property
    def folds(self) -> range:
        return range(self.config.validation.folds)

    @property
    def cohorts(self) -> list[Cohort]:
        return [self.cohort, *self.external.values()]

    def subjects(self, chosen: Bools) -> list[str]:
        return self.cohort.data["subject"].values[chosen].tolist()

    def outside(self, fold: int) -> Cohort:
        """Everyone who is not held out."""
        return self._only(self.fold_of != fold)

    def trains(self, model: str, fold: int) -> Bools:
        return (self.fold_of != fold) & self.eligible[model]

    def training(self, model: str, fold: int) -> Cohort:
        """Those of them to whom a model is fitted."""
        return self._only(self.trains(model, fold))

    def _only(self, chosen: Bools) -> Cohort:
        return self.cohort if chosen.all() else self.cohort.select(self.subjects(chosen))


def read_inputs(config: Config) -> Inputs:
    with at_key(config.path):
        cohort = _read(config.cohort, "cohort")
        external = {name: _read(spec, f"external.{name}") for name, spec in config.external.items()}
        for name, other in external.items():
            if not set(other.features) & set(cohort.features):
                raise ConfigError(f"external.{name}: none of its features is named as in [cohort].")
        with at_key("validation"):
            fold_of = config.validation.assign(cohort.subjects, config.seed)
        eligible = {}
        for name, spec in config.models.items():
            with at_key(f"models.{name}"):
                _check_model(spec, cohort)
            with at_key(f"models.{name}.train_on"):
                eligible[name] = _eligible(spec, cohort, fold_of)
        # A default evaluator that does not suit the cohort says so in the report instead.
        for label, evaluator in config.evaluators.items() if config.lists_evaluators else ():
            with at_key(f"evaluators.{label}"):
                evaluator.check(cohort)
    return Inputs(config, cohort, external, fold_of, eligible)


def _read(spec: CohortSpec, where: str) -> Cohort:
    with at_key(where):
        try:
            spec.path.stat()
        except (OSError, ValueError):
            raise ConfigError(
                f"there is no file or folder {str(spec.path)!r}. Paths are relative to the study "
                "file, and written with /."
            ) from None
        cohort = spec.adapter.read(spec.path)
    with at_key(f"{where}.prepare"):
        cohort = spec.prepared(cohort)
    with at_key(f"{where}.as_features"):
        for outcome in spec.as_features:
            cohort = cohort.as_feature(outcome)
    return cohort


def _check_model(spec: ModelSpec, cohort: Cohort) -> None:
    spec.model.check(cohort)
    if spec.relabel and not {"diagnosis", "event"} & set(cohort.data):
        raise ConfigError("'relabel' needs diagnoses or events, and the cohort has neither.")
    if spec.calibrate and "event" not in cohort.data:
        raise ConfigError("'calibrate' needs events, and the cohort has none.")
    for landmark in spec.calibrate or ():
        if landmark >= (end := float(cohort.data["event_time"].max())):
            raise ConfigError(
                f"'calibrate' counts years since the first visit, and nobody is still at risk at "
                f"{landmark:g}: follow-up ends at {end:.3g}."
            )


def _eligible(spec: ModelSpec, cohort: Cohort, fold_of: Ints) -> Bools:
    eligible = cohort.data.indexes["subject"].isin(subjects_where(cohort, spec.train_on))
    if len(np.unique(fold_of[eligible])) < 2:
        raise ConfigError(f"{eligible.sum()} subjects meet these conditions: too few to fit to.")
    return eligible
