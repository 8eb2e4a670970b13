"""A model: parts and options, before any data."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

from cohortpath.catalogue import build, registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import ConfigError, FitError
from cohortpath.model import fitting
from cohortpath.model.compatibility import check_parts, default_engine
from cohortpath.model.engine import Engine, Status
from cohortpath.model.fitted import FittedModel
from cohortpath.model.options import MAX_CLUSTERS, ModelOptions, between
from cohortpath.model.parts import Dynamics, Emission
from cohortpath.model.pipeline import require_cohort
from cohortpath.model.record import Candidate
from cohortpath.model.selection import Selection, Size
from cohortpath.model.waiting import showing_progress
from cohortpath.parallel import Executor, Threads, gather
from cohortpath_registry.options import checked, options_of


@attrs.frozen(kw_only=True, repr=False)
class Model(ModelOptions):
    """`n_clusters` copies of dynamics and an emission, fitted by an engine.

    Each part is a name, a table with `name` and options, or an instance.

    Attributes:
        dynamics: How the latent state starts and moves.
        emission: How a state shows in the measurements.
        engine: How the model is fitted. By default, one that suits the parts.
        n_clusters: The number of subtypes, each with its own parameters.
        visits: "first" fits and predicts from each subject's first visit alone.
        health_index: "relative" is log p(data | A) - log p(data); "likelihood" is the first term.
    """

    dynamics: Any
    emission: Any
    engine: Any = None
    n_clusters: int = attrs.field(default=1, validator=between(1, MAX_CLUSTERS))
    visits: Literal["all", "first"] = "all"
    health_index: Literal["relative", "likelihood"] = "relative"

    if not TYPE_CHECKING:  # Editors keep the signature that attrs derives.

        def __init__(self, **options: Any) -> None:
            self.__attrs_init__(**checked(Model, options, "Model"))

    def __attrs_post_init__(self) -> None:
        for base in (Dynamics, Emission, Engine):
            spec = getattr(self, base.kind)
            if spec is None and base is Engine:
                spec = default_engine(self.emission)
            object.__setattr__(self, base.kind, build(base, spec))
        check_parts(self.dynamics, self.emission, self.engine)
        for transform in self.transforms:
            if not transform.keeps_visits:
                raise ConfigError(
                    f"The transform {registry.name_of(transform)!r} drops or moves visits, so it "
                    "cannot be part of a model. Put it under `prepare` in the study's cohort."
                )
        for size in filter(None, self.sizes()):
            self.at_size(size)

    def fit(self, cohort: Cohort, seed: int = 0, client: Any = None) -> FittedModel:
        """Fit without looking at outcomes, on all local cores or on a Dask client's workers."""
        require_cohort(cohort)
        sizes = self.sizes()
        with _executor(client, cohort) as workers, showing_progress(workers) as executor:
            if len(sizes) == 1:
                return self.choose([self.fit_size(sizes[0], cohort, seed, executor)], cohort)
            # The largest first, so that no worker is left with it at the end.
            fits = gather(executor, _fit_size, (self, cohort, seed), sizes[::-1])
            return self.choose(fits[::-1], cohort)

    def check(self, cohort: Cohort) -> None:
        """Raise whatever `fit` would about the cohort's columns, without fitting."""
        for size in self.sizes():
            fitting.set_up(self.at_size(size), cohort)

    def sizes(self) -> list[Size]:
        """The candidates that `select` lists; one empty one if there is no `select`."""
        return self._selection.candidates()

    def at_size(self, size: Size) -> "Model":
        """This model at one of its sizes, with nothing left to select."""
        own = {key: value for key, value in size.items() if key != "n_clusters"}
        n_clusters = size.get("n_clusters", self.n_clusters)
        dynamics = attrs.evolve(self.dynamics, **own)
        return attrs.evolve(self, dynamics=dynamics, n_clusters=n_clusters, select=None)

    def fit_size(
        self, size: Size, cohort: Cohort, seed: int = 0, executor: Executor | None = None
    ) -> FittedModel:
        """The fit at one size, with its criterion. Sizes are independent tasks."""
        model, selection, executor = self.at_size(size), self._selection, executor or Threads()
        fitted = fitting.fit(model, cohort, seed, executor)
        criterion = fitted.summary().bic
        if selection.by == "held-out":
            if len(cohort) < 2 * selection.folds:
                raise FitError(f"{len(cohort)} subjects are too few for {selection.folds} folds.")
            splits = selection.splits(cohort.subjects, seed)
            scores = gather(executor, _held_out, (model, cohort, seed), splits)
            criterion = -sum(scores) / len(cohort)
        counted = "n_clusters" in size or not fitted.n_states
        effective = fitted.record.effective_clusters if counted else fitted.record.effective_states
        own = Candidate(size, selection.by, criterion, effective, chosen=True)
        return attrs.evolve(fitted, record=attrs.evolve(fitted.record, candidates=(own,)))

    def choose(self, fits: Sequence[FittedModel], cohort: Cohort) -> FittedModel:
        """The best of the results of `fit_size` on `cohort`, made ready to forecast."""
        candidates = [fitted.record.candidates[0] for fitted in fits]
        # A fit that lost a cluster is not of the size that it claims.
        collapsed = [fitted.record.summary.status == Status.COLLAPSED for fitted in fits]
        best = int(np.lexsort(([candidate.criterion for candidate in candidates], collapsed))[0])
        table = tuple(attrs.evolve(each, chosen=i == best) for i, each in enumerate(candidates))
        fitted = attrs.evolve(fits[best], record=attrs.evolve(fits[best].record, candidates=table))
        return fitting.with_returners(fitted, cohort) if self.returners else fitted

    @property
    def _selection(self) -> Selection:
        options = options_of(type(self.dynamics)).values()  # type: ignore[arg-type]
        whole = [option.name for option in options if option.type in (int, int | None)]
        return Selection.read(self.select, ["n_clusters", *whole])

    def __repr__(self) -> str:
        parts = (self.dynamics, self.emission, self.engine, *self.transforms)
        lines = [f"  {part.kind} {registry.name_of(part)!r}: {part!r}" for part in parts]
        size = f"sizes chosen by {self.select}" if self.select else f"{self.n_clusters} cluster(s)"
        return "\n".join([f"Model with {size}", *lines])


def _executor(client: Any, cohort: Cohort) -> AbstractContextManager[Executor]:
    if client is None:
        return nullcontext(Threads())
    from cohortpath.study.cluster import Cluster

    return closing(Cluster(client, [cohort]))


def _fit_size(shared: tuple[Model, Cohort, int], size: Size) -> FittedModel:
    model, cohort, seed = shared
    return model.fit_size(size, cohort, seed)


def _held_out(shared: tuple[Model, Cohort, int], split: tuple[list[str], list[str]]) -> float:
    model, cohort, seed = shared
    fitted = fitting.fit(model, cohort.select(split[0]), seed, Threads())
    return float(fitted.score(cohort.select(split[1])).sum())
