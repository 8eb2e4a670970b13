"""The contract for engines."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar

import attrs

from cohortpath.arrays import Floats
from cohortpath.model.problem import Estimate, Problem
from cohortpath.parallel import Executor


class Status(StrEnum):
    CONVERGED = "converged"
    OUT_OF_ITERATIONS = "out of iterations"
    DECREASED = "decreased"
    COLLAPSED = "collapsed"


@attrs.frozen(eq=False)
class Run:
    """Where one start ended. `history` is its objective after each iteration."""

    estimate: Estimate
    history: Floats
    status: Status


class Engine(ABC):
    """Fits any composition through `Problem`. Subclass it as a frozen attrs class."""

    kind: ClassVar[str] = "engine"
    handles_random_effects: ClassVar[bool] = False
    # Whether a model that names no engine may be given this one.
    default: ClassVar[bool] = False

    @abstractmethod
    def fit(self, problem: Problem, seed: int, executor: Executor) -> list[Run]:
        """One run for each start. The model keeps the best that did not collapse."""
