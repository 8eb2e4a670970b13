"""Splits subjects into folds."""

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from cohortpath.arrays import Ints
from cohortpath.errors import ConfigError


@attrs.frozen(kw_only=True)
class Validation:
    """How the subjects are split for cross-validation.

    Attributes:
        folds: The number of folds.
        split: "random" depends only on the seed and the identifiers. "file-order" numbers the
            subjects from 0 as they first appear and takes that number modulo `folds`.
    """

    folds: int = attrs.field(default=5, validator=attrs.validators.ge(2))
    split: Literal["random", "file-order"] = "random"

    def assign(self, subjects: Sequence[str], seed: int) -> Ints:
        """Each subject's fold, from 0."""
        if self.folds > len(subjects):
            raise ConfigError(f"'folds' is {self.folds}, but there are {len(subjects)} subjects.")
        numbers = np.arange(len(subjects))
        if self.split == "random":
            by_identifier = np.argsort(np.array(subjects, dtype=object))
            numbers[by_identifier] = np.random.default_rng(seed).permutation(len(subjects))
        return numbers % self.folds
