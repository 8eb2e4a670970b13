"""From the scales that parts work in to the user's."""

from collections.abc import Sequence

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.model.layout import Column, Regressor

Scaled = Column | Regressor | None


def centers(columns: Sequence[Scaled]) -> Floats:
    """None stands for a latent coordinate, which has no units."""
    return np.array([column.center if column else 0.0 for column in columns])


def scales(columns: Sequence[Scaled]) -> Floats:
    return np.array([column.scale if column else 1.0 for column in columns])


def regression_in_units(
    coefficients: Floats, outputs: Sequence[Scaled], inputs: Sequence[Scaled]
) -> tuple[Floats, Floats]:
    """The intercepts and slopes. Intercepts are for covariates at their training means."""
    slopes = coefficients[..., 1:] * scales(outputs)[:, None] / scales(inputs)
    origins = centers(inputs) * [isinstance(each, Column) for each in inputs]
    return centers(outputs) + scales(outputs) * coefficients[..., 0] - slopes @ origins, slopes


def covariance_in_units(covariance: Floats, columns: Sequence[Scaled]) -> Floats:
    return covariance * np.outer(scales(columns), scales(columns))
