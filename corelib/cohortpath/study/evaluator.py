"""The contract for evaluators: what they are given and what they return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import attrs
import pandas as pd
import xarray as xr

from cohortpath.cohort.cohort import Cohort
from cohortpath.parallel import Executor, Threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cohortpath.model.fitted import FittedModel
    from cohortpath.model.model import Model

Output = TypeVar("Output", xr.Dataset, xr.DataArray)


@attrs.frozen(eq=False)
class Fold:
    """One split of the subjects, and the fits that never saw `test`.

    Attributes:
        train: The subjects outside the fold, whether or not `train_on` kept them.
        test: The held-out subjects.
        fitted: Chosen and ordered on `train` alone. Use it for every predictive metric.
        matched: At the full-data fit's size and with its labels. For descriptive tables only.
    """

    train: list[str]
    test: list[str]
    fitted: "FittedModel"
    matched: "FittedModel"


@attrs.frozen(eq=False)
class ModelRun:
    """One of a study's models, with its fit to all the data and its folds.

    `trained_on` lists the subjects that `train_on` kept; None means everyone.
    """

    name: str
    model: "Model"
    fitted: "FittedModel"
    folds: list[Fold]
    trained_on: list[str] | None = None

    def out_of_fold(self, cohort: Cohort, compute: Callable[[Fold, Cohort], Output]) -> Output:
        """`compute(fold, its held-out part of cohort)` for each fold, joined by subject."""
        present = set(cohort.subjects)
        held_out = [(fold, [each for each in fold.test if each in present]) for fold in self.folds]
        parts = [compute(fold, cohort.select(subjects)) for fold, subjects in held_out if subjects]
        joined = xr.concat(
            parts,
            "subject",
            join="outer",
            coords="minimal",
            compat="override",
            fill_value={"state": -1},
        )
        return joined.sel(subject=cohort.subjects)


@attrs.frozen(eq=False)
class Study:
    """What an evaluator may look at. Refits, as in a bootstrap, go through `executor`."""

    cohort: Cohort
    models: Mapping[str, ModelRun]
    external: Mapping[str, Cohort] = attrs.field(factory=dict)
    seed: int = 0
    executor: Executor = attrs.field(factory=Threads)


@attrs.frozen(eq=False)
class Table:
    """A table for the report and for `tables/`. Its index is not shown."""

    frame: pd.DataFrame
    caption: str


@attrs.frozen(eq=False)
class Plot:
    """A figure for the report and for `figures/`."""

    figure: "Figure"
    caption: str


@attrs.define(kw_only=True, eq=False)
class Result:
    """What an evaluator found. All of it is plain text or numbers, and names no subject.

    Attributes:
        findings: Plain sentences; the first goes to the top of the report.
        warnings: Whatever limits those findings.
        skipped: A sentence for each part that could not be estimated, with the reason.
        method: What was done, for the report's methods.
        metrics: Numbers for `metrics.json`, in dictionaries nested as deeply as needed.
        tables: Tables by short name.
        figures: Figures by short name.
    """

    findings: list[str] = attrs.field(factory=list)
    warnings: list[str] = attrs.field(factory=list)
    skipped: list[str] = attrs.field(factory=list)
    method: str = ""
    metrics: dict[str, Any] = attrs.field(factory=dict)
    tables: dict[str, Table] = attrs.field(factory=dict)
    figures: dict[str, Plot] = attrs.field(factory=dict)


class Evaluator(ABC):
    """An analysis. Subclass it as a frozen attrs class; fields are options.

    Raise `NotEstimable` where it does not apply: the report gives the reason and goes on.
    """

    kind: ClassVar[str] = "evaluator"
    title: ClassVar[str] = ""
    # Whether it runs in a study that lists no evaluators.
    default: ClassVar[bool] = False
    # Whether it refits models, and so should have all the workers rather than be one task.
    refits: ClassVar[bool] = False

    def check(self, cohort: Cohort) -> None:
        """Refuse options that name what the cohort lacks, before any fitting starts."""
        return

    @abstractmethod
    def evaluate(self, study: Study, run: ModelRun) -> Result:
        """The analysis of one model."""

    def compare(self, study: Study) -> Result | None:
        """An analysis across all the models, if there is one."""
        return None
