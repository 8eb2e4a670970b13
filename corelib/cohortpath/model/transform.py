"""The contract for transforms."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import Cohort

Learned = dict[str, Any]


class Transform(ABC):
    """A step that prepares a cohort. Subclass it as a frozen attrs class; fields are options.

    In a model's `transforms` it is fitted on the training cohort, applied to every cohort that
    the model is given, and saved with it. One that learns nothing may instead prepare a study's
    cohort once, before the folds are made; only there may it drop subjects or visits.
    """

    kind: ClassVar[str] = "transform"
    learns: ClassVar[bool] = True
    keeps_visits: ClassVar[bool] = True

    def fit(self, cohort: Cohort) -> Learned:
        """What `apply` needs, as JSON values with no participant rows."""
        return {}

    @abstractmethod
    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        """The prepared cohort. A subject's result must not depend on the other subjects."""

    def invert(
        self, learned: Learned, feature: str, values: Floats, covariates: Mapping[str, Floats]
    ) -> Floats:
        """Undo an increasing change of `feature`, so that forecasts are in the user's units.

        `values` is (rows, any). Each covariate is (rows, 1), in the user's units.
        """
        return values

    def log_jacobian(self, learned: Learned, cohort: Cohort) -> Floats:
        """(rows, features) the log slope of that change at each cell of `cohort.rows`."""
        return np.zeros_like(cohort.rows.measurements)
