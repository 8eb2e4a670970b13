import numpy as np
import pytest

import cohortpath
from cohortpath.errors import StorageError
from compositions import compose, part
from simulated import measured, read, schedule

LINEAR, CURVED = "linear-gaussian", "nearest-neighbours"


def curved(seed):
    rng = np.random.default_rng(seed)
    frame = schedule(rng, 200, visits=(4, 4))
    states = [rng.uniform(-2, 2, 200)]
    for _ in range(3):
        states.append(2 * np.cos(1.5 * states[-1]) + rng.normal(0, 0.2, 200))
    state = np.transpose(states).ravel()
    values = np.column_stack([state, state**2 + rng.normal(0, 0.2, 800)])
    return read(measured(frame, values, rng, missing=0.03))


def fit(dynamics, emission):
    return compose(part(dynamics, states=["x0"]), emission).fit(curved(0))


@pytest.mark.parametrize("parts", [(CURVED, LINEAR), (LINEAR, CURVED), (CURVED, CURVED)])
def test_neighbours_beat_straight_lines_on_a_curved_truth(parts):
    new = curved(1)
    gain = fit(*parts).score(new) - fit(LINEAR, LINEAR).score(new)
    assert gain.median() > 3 * parts.count(CURVED)
    assert gain.mean() > 0


@pytest.mark.parametrize("parts", [(CURVED, LINEAR), (LINEAR, CURVED)])
def test_training_rows_are_saved_only_when_asked_for(parts, tmp_path):
    fitted, path, new = fit(*parts), tmp_path / "model.json", curved(1)
    with pytest.raises(StorageError, match="participants' rows"):
        fitted.save(path)
    assert not list(tmp_path.iterdir())
    fitted.save(path, include_training_rows=True)
    np.testing.assert_array_equal(cohortpath.load(path).score(new), fitted.score(new))


def test_a_forecast_follows_the_curve():
    first = curved(1).until(0)
    state = first.rows.measurements[:, 0]
    forecast = fit(CURVED, CURVED).forecast(first, [1, 2], population="everyone")["estimate"]
    for found in forecast.values.transpose(1, 2, 0):
        state = 2 * np.cos(1.5 * state)
        assert np.nanmean(np.abs(found - [state, state**2]), axis=1).max() < 0.35


def test_intervals_widen_where_the_state_is_not_measured():
    new, horizons = curved(1), [1, 2, 3]
    found = fit(CURVED, CURVED).forecast(new.until(0), horizons, population="everyone")
    later = new.data["measurements"].values[:, 1:]
    inside = (found["lower"].values <= later) & (later <= found["upper"].values)
    coverage = inside.sum(axis=0) / (~np.isnan(later)).sum(axis=0)
    assert coverage.min() > 0.8
    assert (found["upper"] - found["lower"]).sel(horizon=1, feature="x0").median() < 1
