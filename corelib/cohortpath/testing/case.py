"""A component under test, with the data and the model that it is tested in."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cohortpath.catalogue import build, registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import CohortpathError
from cohortpath.model.arrangement import arrange
from cohortpath.model.discrete.parts import DiscreteEmission
from cohortpath.model.fitted import FittedModel
from cohortpath.model.model import Model
from cohortpath.model.parts import Dynamics, Emission
from cohortpath.testing.expect import Failure, require
from cohortpath.testing.partners import compositions, example, quick
from cohortpath.testing.sample import sample_cohort

_N_DRAWS = 2000


@attrs.frozen(eq=False, slots=False)
class Case:
    """What the author gave. The rest is made when a check first asks for it."""

    given: Any
    own_cohort: Cohort | None = None
    path: Path | None = None
    partner: Any = None
    # For what the checks of one kind share, such as a study.
    memo: dict[str, Any] = attrs.field(factory=dict)

    @property
    def kind(self) -> str:
        return self.given.kind

    @property
    def component_class(self) -> type:
        return self.given if isinstance(self.given, type) else type(self.given)

    @cached_property
    def component(self) -> Any:
        return example(self.given) if isinstance(self.given, type) else self.given

    @cached_property
    def model(self) -> Model:
        """Two clusters of the component and the first partners with more than one state."""
        if self.kind == "preset":
            return quick(self.component.model())
        given = {self.kind: self.component}
        if self.partner is not None:
            other: Any = Emission if self.kind == "dynamics" else Dynamics
            given[other.kind] = build(other, self.partner)
        cohort = self.own_cohort or sample_cohort()
        for model in compositions(**given):
            if "dynamics" in given or arrange(model, cohort)[0].layout.space.size > 1:
                transforms = [self.component] if self.kind == "transform" else []
                return quick(attrs.evolve(model, n_clusters=2, transforms=transforms))
        raise Failure(
            f"No installed part fits {registry.name_of(self.component)!r}. Give one as `partner`."
        )

    @cached_property
    def cohort(self) -> Cohort:
        if self.own_cohort is not None:
            return self.own_cohort
        has_emission = self.kind in ("emission", "preset")
        if has_emission and isinstance(self.model.emission, DiscreteEmission):
            return _drawn_from(self.model, sample_cohort())
        return sample_cohort()

    @cached_property
    def fitted(self) -> FittedModel:
        return self.model.fit(self.cohort, seed=0)


def _drawn_from(model: Model, cohort: Cohort) -> Cohort:
    """The cohort with values that the emission can give, such as counts, in the same ranks."""
    # Whole numbers, which an emission that finds its levels in the data can take too.
    rounded = cohort.with_rows(
        attrs.evolve(cohort.rows, measurements=cohort.rows.measurements.round())
    )
    pipeline = arrange(attrs.evolve(model, transforms=()), rounded)[0]
    data, emission, rng = pipeline.view(rounded).data, model.emission, np.random.default_rng(0)
    # It may refuse the very values that are about to be replaced.
    with suppress(CohortpathError):
        emission = emission.prepare(data)
    layout, visits = data.layout, data.alone(np.zeros(_N_DRAWS, dtype=np.int64))
    draws = emission.sample(emission.neutral(1, layout), visits, np.zeros_like(visits.first), rng)
    require(
        np.shape(draws) == visits.values.shape and np.isfinite(draws).all(),
        "With its `neutral` parameters, the emission must draw one finite value for each visit "
        f"and feature: {visits.values.shape}, not {np.shape(draws)}.",
    )
    draws = np.sort(draws * layout.scale + layout.center, axis=0)
    values, features = cohort.rows.measurements.copy(), list(cohort.rows.features)
    for name, own in zip(layout.names, draws.T, strict=True):
        if name not in cohort.features:
            continue
        column = list(cohort.features).index(name)
        rows = np.argsort(values[:, column])[: (~np.isnan(values[:, column])).sum()]
        values[rows, column] = own[np.linspace(0, _N_DRAWS - 1, len(rows)).astype(int)].round(12)
        if own[0] < features[column].lower - 1e-9 or own[-1] > features[column].upper + 1e-9:
            features[column] = attrs.evolve(features[column], lower=-np.inf, upper=np.inf)
    return cohort.with_rows(attrs.evolve(cohort.rows, measurements=values, features=features))
