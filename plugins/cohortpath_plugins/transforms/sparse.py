"""Drops features that were seldom measured."""

import attrs
import numpy as np

from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import FitError, listing
from cohortpath.model.transform import Learned, Transform
from cohortpath_plugins.transforms.columns import check_names


@attrs.frozen(kw_only=True)
class DropSparse(Transform):
    """Drop features that are missing too often in the training cohort.

    Attributes:
        max_missing: The largest share of visits that may lack a feature. Visits with nothing
            measured do not count.
        keep: Features to keep however often they are missing.
    """

    max_missing: float = attrs.field(
        default=0.3, validator=[attrs.validators.ge(0), attrs.validators.le(1)]
    )
    keep: tuple[str, ...] = ()

    def fit(self, cohort: Cohort) -> Learned:
        check_names(self.keep, cohort.features, "feature")
        missing = np.isnan(cohort.rows.measurements)
        missing = missing[~missing.all(axis=1)]
        if not missing.size:
            raise FitError("Nothing was measured at any visit.")
        shares = dict(zip(cohort.features, missing.mean(axis=0), strict=True))
        dropped = {name for name in shares if shares[name] > self.max_missing} - set(self.keep)
        if len(dropped) == len(shares):
            raise FitError(
                f"Every feature is missing at over {self.max_missing:.0%} of visits, and the best "
                f"at {min(shares.values()):.0%}. Raise `max_missing`, or align the modalities."
            )
        return {"dropped": sorted(dropped)}

    def apply(self, learned: Learned, cohort: Cohort) -> Cohort:
        dropped = [name for name in learned["dropped"] if name in cohort.features]
        reason = f"missing at over {self.max_missing:.0%} of training visits: {listing(dropped)}"
        kept = cohort.select(features=[name for name in cohort.features if name not in dropped])
        return attrs.evolve(kept, audit=cohort.audit.noting(reason, len(dropped), "features"))
