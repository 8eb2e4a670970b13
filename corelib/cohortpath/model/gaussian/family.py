"""Inference, propagation and sampling for Gaussian states."""

import attrs
import numpy as np

from cohortpath.arrays import Floats, Ints
from cohortpath.model.family import Batch, Belief, Family
from cohortpath.model.gaussian.posterior import GaussianPosterior, Readout, smooth
from cohortpath.model.layout import Layout
from cohortpath.model.marginals import Marginal, Normal
from cohortpath.model.parts import Local
from cohortpath.model.visits import Visits


class GaussianFamily(Family):
    name = "Gaussian"

    def infer(self, batch: Batch, data: Visits, local: Local) -> GaussianPosterior:
        initial = batch.dynamics.initial(batch.dynamics_params, data)
        moves = batch.dynamics.transitions(batch.dynamics_params, data)
        return smooth(initial, moves, _whole_readout(batch, data), data)

    def look_ahead(
        self, belief: Belief, subjects: Ints, years: Floats
    ) -> tuple[Floats, dict[str, Marginal]]:
        batch, posterior, rows = belief.batch, belief.posterior, belief.data.last[subjects]
        pairs = belief.data.ahead(rows, years)
        matrix, shift, noise = _moves_to(pairs.last, batch, pairs)
        state = (matrix @ posterior.mean[:, rows, :, None])[..., 0] + shift
        loading, offset, error, _ = _readout_about(state, batch, pairs.alone(pairs.last))
        spread = matrix @ posterior.covariance[:, posterior.slots[rows]] @ matrix.mT + noise
        mean = state @ loading.mT + offset
        variance = ((loading[:, None] @ spread) * loading[:, None]).sum(axis=-1)
        variance = np.maximum(variance + np.einsum("bff->bf", error)[:, None], 0)
        marginals: dict[str, Marginal] = {
            name: Normal(mean[..., [position]], variance[..., [position]])
            for position, name in enumerate(pairs.layout.columns)
        }
        return np.ones((*mean.shape[:2], 1)), marginals

    def sample(self, batch: Batch, data: Visits, rng: np.random.Generator) -> tuple[Visits, Ints]:
        n_measured = len(data.layout.measured)
        state = np.full((data.n_visits, data.layout.space.size), np.nan)
        # A view, so that parts which read the measured state see it as it is drawn.
        data = attrs.evolve(data, state=state[:, :n_measured])
        mean, covariance = batch.dynamics.initial(batch.dynamics_params, data)
        state[data.first] = mean[0] + draw_noise(covariance, data.n_subjects, rng)
        for visit in range(1, data.counts.max()):
            rows = data.first[data.counts > visit] + visit
            pairs = data.ahead(rows - 1, data.gap[rows])
            matrix, shift, noise = _moves_to(pairs.last, batch, pairs)
            moved = (matrix[0] @ state[rows - 1, :, None])[..., 0] + shift[0]
            state[rows] = moved + draw_noise(noise[0], len(rows), rng)
        loading, offset, error, _ = batch.emission.readout(batch.emission_params, data)
        values = state @ loading[0].T + offset[0] + draw_noise(error, data.n_visits, rng)
        return attrs.evolve(data, values=values), np.arange(data.n_visits)

    def cost(self, layout: Layout) -> int:
        return 4 * layout.space.size**2 + 3 * len(layout.columns)


def draw_noise(covariance: Floats, n_rows: int, rng: np.random.Generator) -> Floats:
    """(rows, size) normal draws from (rows or 1, size, size) covariances, singular or not."""
    variances, axes = np.linalg.eigh(covariance)
    standard = rng.standard_normal((n_rows, covariance.shape[-1]))
    return (axes @ (np.sqrt(np.maximum(variances, 0)) * standard)[..., None])[..., 0]


def _moves_to(rows: Ints, batch: Batch, data: Visits) -> tuple[Floats, Floats, Floats]:
    matrix, shift, noise, index = batch.dynamics.transitions(batch.dynamics_params, data)
    shift = shift[:, np.minimum(rows, shift.shape[1] - 1)]
    return matrix[:, index[rows]], shift, noise[:, index[rows]]


def _readout_about(state: Floats, batch: Batch, data: Visits) -> Readout:
    """Each member's read-out at its guess of the (visits, size) states, in case it bends."""
    readouts = [
        _whole_readout(batch.take([member]), attrs.evolve(data, state=own))
        for member, own in enumerate(state[..., : len(data.layout.measured)])
    ]
    parts = ((each.loading, each.offset, each.noises[:, -1]) for each in readouts)
    return Readout(*map(np.concatenate, zip(*parts, strict=True)))


def _whole_readout(batch: Batch, data: Visits) -> Readout:
    """The emission's read-out, after noiseless ones of the measured state cells."""
    own = batch.emission.readout(batch.emission_params, data)
    n_measured = len(data.layout.measured)
    if not n_measured:
        return own
    before = (n_measured, 0)
    loading = np.pad(own.loading, ((0, 0), before, (0, 0)))
    loading[:, range(n_measured), range(n_measured)] = 1
    offset = np.pad(own.offset, ((0, 0), (0, 0), before))
    noises = np.pad(own.noises, ((0, 0), (0, 0), before, before))
    return Readout(loading, offset, *noises.swapaxes(0, 1))


GAUSSIAN = GaussianFamily()
