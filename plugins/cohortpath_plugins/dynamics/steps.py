"""Gaps as whole numbers of fixed steps."""

from typing import Any, Literal

import numpy as np

from cohortpath.arrays import Ints
from cohortpath.errors import ConfigError, FitError
from cohortpath.model.visits import Visits

Step = float | Literal["visit"] | None
MAX_STEPS = 5000


def valid_step(_: object, __: Any, step: Step) -> None:
    if step not in (None, "visit") and (isinstance(step, str) or not 0 < step < np.inf):
        raise ConfigError(f"`step` is a positive number of years or 'visit', not {step!r}.")


def default_step(step: Step, data: Visits) -> Step:
    """The step as given, or else the median gap."""
    if step is not None:
        return step
    return float(np.median(data.gap[data.later]).round(12)) if len(data.later) else 1.0


def count_steps(step: Step, data: Visits) -> Ints:
    """(visits,) at least one step for every gap, and none where no time passes."""
    moved = data.gap > 1e-9
    if not isinstance(step, int | float):
        return moved.astype(np.int64)
    # Rounded twice, so that a gap of exactly 1.5 steps goes the same way in any time unit.
    steps = np.maximum(np.round(np.round(data.gap / step, 7)), 1) * moved
    if steps.max(initial=0) > MAX_STEPS:
        raise FitError(
            f"A gap of {data.gap.max():g} years is over {MAX_STEPS:,} steps of {step:g} years. "
            "Check the time unit, or give a longer `step`."
        )
    return steps.astype(np.int64)


def distortion_notes(step: Step, data: Visits, alternative: str) -> list[str]:
    gaps = data.gap[data.later]
    if not len(gaps):
        return []
    length = step if isinstance(step, int | float) else np.median(gaps)
    share = (np.abs(count_steps(step, data)[data.later] * length - gaps) > 0.25 * gaps).mean()
    note = (
        f"Fixed steps misstate {share:.0%} of the gaps by more than a quarter. The dynamics "
        f"{alternative!r} use the real gaps."
    )
    return [note] if share > 0.1 else []
