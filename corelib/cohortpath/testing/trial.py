"""One part's E-step and M-step, taken apart so that checks can vary them."""

from typing import Any

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.family import Batch
from cohortpath.model.fitting import set_up
from cohortpath.model.parts import Local, Params, Statistics, take
from cohortpath.model.visits import Visits
from cohortpath.testing.case import Case


@attrs.frozen(eq=False)
class Trial:
    """A batch of two just after its start, with (2, subjects) weights that it has not seen."""

    kind: str
    batch: Batch
    data: Visits
    weights: Floats
    local: Local

    @classmethod
    def of(cls, case: Case) -> "Trial":
        model, _, problem, _ = set_up(case.model, case.cohort)
        data = problem.data
        rngs = [np.random.default_rng(seed) for seed in range(3)]
        first, weights = rngs.pop().uniform(0.05, 1, (2, 2, data.n_subjects))
        parts = model.dynamics, model.emission
        batch = Batch(*parts, *(part.start(data, first, rngs) for part in parts))
        local = batch.dynamics.family.infer(batch, data, {}).local
        return cls(case.kind, batch, data, weights, local)

    @property
    def part(self) -> Any:
        return getattr(self.batch, self.kind)

    @property
    def params(self) -> Params:
        return getattr(self.batch, f"{self.kind}_params")

    def posterior(self) -> Any:
        return self.part.family.infer(self.batch, self.data, self.local)

    def objective(self) -> Floats:
        total = (self.weights * self.posterior().log_likelihood).sum(axis=1)
        return total + self.part.log_prior(self.params, self.data.layout)

    def statistics(self) -> Statistics:
        return self.part.statistics(self.params, self.data, self.posterior(), self.weights)

    def update(self, statistics: Statistics | None = None) -> Params:
        statistics = self.statistics() if statistics is None else statistics
        return self.part.update(self.params, statistics, self.data.layout)

    def stepped(self) -> "Trial":
        """After one iteration in which the other part stays as it is."""
        batch = attrs.evolve(self.batch, **{f"{self.kind}_params": self.update()})
        return attrs.evolve(self, batch=batch, local=self.posterior().local)

    def subjects(self, chosen: Ints) -> "Trial":
        local = {name: values[:, chosen] for name, values in self.local.items()}
        return Trial(self.kind, self.batch, self.data.take(chosen), self.weights[:, chosen], local)

    def member(self, member: int) -> "Trial":
        own = [member]
        batch, local = self.batch.take(own), take(self.local, own)
        return Trial(self.kind, batch, self.data, self.weights[own], local)
