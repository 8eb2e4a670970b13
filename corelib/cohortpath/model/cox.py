"""Ridge-penalised Cox regression with Breslow ties, quick enough to run inside folds."""

import numpy as np

from cohortpath.arrays import Array, Floats

_MAX_STEPS = 50


class RiskSets:
    """Who is at risk at each event, with the rows sorted from the longest duration down."""

    def __init__(self, design: Floats, duration: Floats, event: Array) -> None:
        order = np.argsort(-duration, kind="stable")
        self.design, self.duration = design[order], duration[order]
        self.event = np.asarray(event, dtype=bool)[order]
        backwards = -self.duration
        self._last_at_risk = np.searchsorted(backwards, backwards[self.event], side="right") - 1

    def log_likelihood(self, coefficients: Floats) -> float:
        score = self.design @ coefficients
        totals = np.logaddexp.accumulate(score)[self._last_at_risk]
        return float((score[self.event] - totals).sum())

    def hazard_steps(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Each event's time, and the step that it adds to the baseline cumulative hazard."""
        totals = np.logaddexp.accumulate(self.design @ coefficients)[self._last_at_risk]
        return self.duration[self.event], np.exp(-totals)

    def derivatives(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The gradient and the information of the log partial likelihood."""
        score = self.design @ coefficients
        risk = np.exp(np.maximum(score - score.max(), -600))
        totals = np.cumsum(risk)[self._last_at_risk]
        means = np.cumsum(risk[:, None] * self.design, axis=0)[self._last_at_risk] / totals[:, None]
        steps = np.bincount(self._last_at_risk, 1 / totals, minlength=len(risk))
        expected = risk * np.cumsum(steps[::-1])[::-1]
        gradient = (self.event - expected) @ self.design
        return gradient, (self.design.T * expected) @ self.design - means.T @ means


def fit_cox(design: Floats, duration: Floats, event: Array, penalty: float | Floats) -> Floats:
    """The coefficients b that maximise the log partial likelihood less sum(penalty b^2) / 2."""
    sets = RiskSets(design - design.mean(axis=0), duration, event)
    ridge = np.broadcast_to(penalty, design.shape[1:]) + 1e-10
    coefficients = np.zeros(design.shape[1])
    best = sets.log_likelihood(coefficients)
    for _ in range(_MAX_STEPS):
        gradient, information = sets.derivatives(coefficients)
        step = np.linalg.solve(information + np.diag(ridge), gradient - ridge * coefficients)
        for _ in range(_MAX_STEPS):
            trial = coefficients + step
            value = sets.log_likelihood(trial) - ridge @ trial**2 / 2
            if value >= best - 1e-9:
                break
            step /= 2
        coefficients, gain, best = trial, value - best, value
        if gain < 1e-9:
            break
    return coefficients
