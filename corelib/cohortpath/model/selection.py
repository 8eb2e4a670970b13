"""Choosing a model's size on its training data."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Literal

import attrs
import numpy as np

from cohortpath.errors import ConfigError, suggest
from cohortpath.model.options import between
from cohortpath_registry.options import structure

Size = dict[str, int]


@attrs.frozen(kw_only=True)
class Selection:
    """The `select` option, read.

    Attributes:
        sizes: For each option that sets a size, the values to try.
        by: The criterion.
        folds: The number of inner folds, for "held-out".
    """

    sizes: dict[str, tuple[int, ...]]
    by: Literal["bic", "held-out"] = "bic"
    folds: int = attrs.field(default=5, validator=between(2, 100))

    @classmethod
    def read(cls, select: Mapping[str, Any] | None, options: Sequence[str]) -> "Selection":
        """`options` are those that can be chosen."""
        sizes = dict(select or {})
        settings: dict[str, Any] = {key: sizes.pop(key) for key in ("by", "folds") if key in sizes}
        for key, values in sizes.items():
            if key not in options:
                choices = [*options, "by", "folds"]
                raise ConfigError(f"select: {key!r} cannot be chosen. {suggest(key, choices)}")
            if not isinstance(values, Sequence | np.ndarray) or not len(values):
                raise ConfigError(f"select: {key!r} must be a list of whole numbers to try.")
        if settings and not sizes:
            raise ConfigError(f"select: list the values to try for one of: {', '.join(options)}.")
        return structure(cls, {"sizes": sizes, **settings}, "select")

    def candidates(self) -> list[Size]:
        values = (sorted(set(each)) for each in self.sizes.values())
        return [dict(zip(self.sizes, chosen, strict=True)) for chosen in product(*values)]

    def splits(self, subjects: Sequence[str], seed: int) -> list[tuple[list[str], list[str]]]:
        """Training and held-out subjects, the same for every size and any row order."""
        shuffled = np.random.default_rng(seed).permutation(np.array(sorted(subjects), dtype=object))
        fold = np.arange(len(shuffled)) % self.folds
        return [(list(shuffled[fold != k]), list(shuffled[fold == k])) for k in np.unique(fold)]
