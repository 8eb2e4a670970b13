"""Inference, propagation and sampling for discrete states."""

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.discrete.posterior import StatePosterior, Transitions, decode, smooth
from cohortpath.model.family import Batch, Belief, Family
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Marginal
from cohortpath.model.parts import Local, batch_size
from cohortpath.model.visits import Visits

# A fixed number, so that a subject's answer cannot depend on who else is being scored.
_ASCENT_STEPS = 8


class DiscreteFamily(Family):
    name = "discrete"

    def infer(self, batch: Batch, data: Visits, local: Local) -> StatePosterior:
        return self._ascend(batch, data, self._chain(batch, data), local)

    def believe(self, batch: Batch, data: Visits) -> Belief:
        """With random effects, one hypothesis for each state at the last visit.

        Offsets and states can stand in for each other, so coordinate ascent has local optima and
        one factorised posterior would be overconfident. Split this way the bound is tighter, and
        exact for a single visit. Each hypothesis keeps the better of two starts: no offset, and
        the offset of a subject who was always in that state.
        """
        if not batch.emission.has_random_effects:
            return super().believe(batch, data)
        n_clusters, n_states = batch_size(batch.emission_params), data.layout.space.size
        initial, (table, index) = self._chain(batch, data)
        members = np.repeat(np.arange(n_clusters), n_states)
        batch, chain = batch.take(members), (initial[members], Transitions(table[members], index))
        pinned = np.tile(np.eye(n_states), (n_clusters, 1))[:, None]
        always = np.repeat(pinned, data.n_visits, axis=1)
        starts: list[Local] = [{}, batch.emission.local_update(batch.emission_params, data, always)]
        ends = []
        for local in starts:
            for _ in range(_ASCENT_STEPS):
                posterior = self._ascend(batch, data, chain, local, pinned)
                local = posterior.local
            ends.append(posterior)
        better = ends[1].log_likelihood > ends[0].log_likelihood
        local = {name: values.copy() for name, values in ends[0].local.items()}
        for name, values in local.items():
            values[better] = ends[1].local[name][better]
        posterior = self._ascend(batch, data, chain, local, pinned)
        bounds = posterior.log_likelihood.reshape(n_clusters, n_states, -1)
        return Belief(batch, data, posterior, bounds)

    def decode(self, belief: Belief) -> tuple[Ints, Floats]:
        """Each member's Viterbi paths (batch, visits), and their scores (batch, subjects)."""
        batch, data, posterior = belief.batch, belief.data, belief.posterior
        initial = batch.dynamics.initial(batch.dynamics_params, data)
        evidence = batch.emission.evidence(batch.emission_params, data, posterior.local)
        paths, scores = decode(initial, posterior.transitions, evidence, data)
        if posterior.local:
            scores -= batch.emission.divergence(batch.emission_params, data, posterior.local)
        return paths, scores

    def look_ahead(
        self, belief: Belief, subjects: Ints, years: Floats
    ) -> tuple[Floats, dict[str, Marginal]]:
        batch, rows = belief.batch, belief.data.last[subjects]
        pairs = belief.data.ahead(rows, years)
        table, index = batch.dynamics.transitions(batch.dynamics_params, pairs)
        weights = (belief.posterior.probability[:, rows, None] @ table[:, index[1::2]])[:, :, 0]
        if pairs.layout.space.mortal:
            weights[..., -1] = 0
        local = {name: values[:, subjects] for name, values in belief.posterior.local.items()}
        marginals = batch.emission.marginals(batch.emission_params, pairs.alone(pairs.last), local)
        return weights, dict(zip(pairs.layout.names, marginals, strict=True))

    def sample(self, batch: Batch, data: Visits, rng: np.random.Generator) -> tuple[Visits, Ints]:
        initial, (table, index) = self._chain(batch, data)
        state = np.empty(data.n_visits, dtype=np.int64)
        state[data.first] = choose(
            np.broadcast_to(initial[0], (data.n_subjects, table.shape[-1])), rng
        )
        for visit in range(1, data.counts.max()):
            rows = data.first[data.counts > visit] + visit
            state[rows] = choose(table[0, index[rows], state[rows - 1]], rng)
        values = batch.emission.sample(batch.emission_params, data, state, rng)
        seen, measured = np.arange(data.n_visits), data.state
        if data.layout.space.mortal:
            dead = state == data.layout.space.size - 1
            values[dead] = np.nan
            measured = dead[:, None] * (len(data.layout.measured[0].feature.levels) - 1.0)
            seen = np.delete(seen, data.later[dead[data.later - 1]])
        return attrs.evolve(data, values=values, state=measured), seen

    def cost(self, layout: Layout) -> int:
        return 4 * layout.space.size + 3 * len(layout.features)

    @staticmethod
    def _chain(batch: Batch, data: Visits) -> tuple[Floats, Transitions]:
        dynamics, params = batch.dynamics, batch.dynamics_params
        return dynamics.initial(params, data), dynamics.transitions(params, data)

    @staticmethod
    def _ascend(
        batch: Batch,
        data: Visits,
        chain: tuple[Floats, Transitions],
        local: Local,
        allowed_last: Floats | None = None,
    ) -> StatePosterior:
        """The states given the random effects, then any random effects given those states."""
        emission, params = batch.emission, batch.emission_params
        evidence = emission.evidence(params, data, local)
        if allowed_last is not None:
            evidence[:, data.last] += np.where(allowed_last, 0, -np.inf)
        posterior = smooth(*chain, evidence, data)
        if not emission.has_random_effects:
            return posterior
        # With no effects yet, the evidence is that of offsets fixed at zero, and bounds nothing.
        divergence = emission.divergence(params, data, local) if local else 0.0
        return attrs.evolve(
            posterior,
            log_likelihood=posterior.log_likelihood - divergence,
            local=emission.local_update(params, data, posterior.probability),
        )


def choose(probabilities: Floats, rng: np.random.Generator) -> Ints:
    """One draw from each row of (rows, outcomes) probabilities."""
    cumulative = probabilities.cumsum(axis=1)
    return (cumulative < rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(axis=1)


DISCRETE = DiscreteFamily()
