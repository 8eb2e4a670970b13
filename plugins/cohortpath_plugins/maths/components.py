"""Principal axes of the features, from which latent coordinates start."""

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.model.partition import standard_values
from cohortpath.model.visits import Visits


def leading_axes(data: Visits, count: int) -> Floats:
    """(features, count) in the parts' scales, whatever the features' order; zeros if too few."""
    features = data.layout.features
    values = np.nan_to_num(standard_values(data)[:, len(data.layout.measured) :])
    axes = np.linalg.eigh(values.T @ values)[1][:, ::-1][:, :count]
    axes = axes * np.where(((values @ axes) ** 3).sum(axis=0) < 0, -1, 1)
    undo = np.array([column.feature.direction * column.sd / column.scale for column in features])
    return np.pad(axes * undo[:, None], ((0, 0), (0, count - axes.shape[1])))
