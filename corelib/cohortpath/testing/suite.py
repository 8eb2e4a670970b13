"""Which checks each kind of component gets, and how they are run."""

import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import attrs

from cohortpath.catalogue import register, registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import CohortpathError, CohortpathWarning, PluginError
from cohortpath.hookspecs import HOOKS
from cohortpath.testing.case import Case
from cohortpath.testing.checks import (
    adapters,
    components,
    densities,
    dynamics,
    engines,
    evaluators,
    models,
    parts,
    transforms,
)
from cohortpath.testing.expect import Failure, Inapplicable

Check = Callable[[Case], None]

CHECKS: dict[str, list[Check]] = {
    "adapter": [*components.CHECKS, *adapters.CHECKS],
    "transform": [*components.CHECKS, *transforms.CHECKS],
    "dynamics": [*components.CHECKS, *dynamics.CHECKS, *parts.CHECKS, *models.CHECKS],
    "emission": [*components.CHECKS, *densities.CHECKS, *parts.CHECKS, *models.CHECKS],
    "engine": [*components.CHECKS, *engines.CHECKS, *models.CHECKS],
    "preset": [*components.CHECKS, models.honours_the_shared_options, *models.CHECKS],
    "evaluator": [*components.CHECKS, *evaluators.CHECKS],
}


@attrs.frozen
class Outcome:
    """One check's verdict.

    Attributes:
        check: What was checked.
        status: A check is skipped where it does not apply to the component.
        message: What to change, or why the check was skipped.
    """

    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""


def conformance(
    component: Any,
    *,
    cohort: Cohort | None = None,
    path: str | PathLike[str] | None = None,
    partner: Any = None,
) -> Callable[..., None]:
    """A pytest test for each check: write `test_conformance = conformance(MyEmission)`.

    Args:
        component: A class, or an instance with the options to test.
        cohort: Data to test on. By default a simulated cohort, with values drawn from the emission.
        path: For an adapter, a small file or folder that it reads. By default it simulates one.
        partner: The dynamics for an emission or an engine, or the emission for dynamics. By
            default, the first installed one that fits.
    """
    import pytest

    case = _case(component, cohort, path, partner)

    @pytest.mark.parametrize("check", CHECKS[case.kind], ids=lambda check: check.__name__)
    def test(check: Check) -> None:
        outcome = run_check(check, case)
        if outcome.status == "skipped":
            pytest.skip(outcome.message)
        if outcome.status == "failed":
            pytest.fail(outcome.message, pytrace=False)

    return test


def run_checks(
    component: Any,
    *,
    cohort: Cohort | None = None,
    path: str | PathLike[str] | None = None,
    partner: Any = None,
) -> list[Outcome]:
    """The outcome of each check, without pytest. The arguments are those of `conformance`."""
    case = _case(component, cohort, path, partner)
    return [run_check(check, case) for check in CHECKS[case.kind]]


def run_check(check: Check, case: Case) -> Outcome:
    name = check.__name__.replace("_", " ")
    try:
        with warnings.catch_warnings(), _named(case.component_class):
            warnings.simplefilter("ignore", CohortpathWarning)
            check(case)
    except Inapplicable as reason:
        return Outcome(name, "skipped", str(reason))
    except (Failure, CohortpathError) as error:
        return Outcome(name, "failed", str(error))
    except (Exception, SystemExit):
        return Outcome(name, "failed", traceback.format_exc(limit=-3).rstrip())
    return Outcome(name, "passed")


def _case(component: Any, cohort: Cohort | None, path: Any, partner: Any) -> Case:
    if getattr(component, "kind", None) not in HOOKS:
        raise PluginError(
            f"{component!r} must be a subclass of one of cohortpath's component classes, or an "
            "instance of one."
        )
    return Case(component, cohort, None if path is None else Path(path), partner)


@contextmanager
def _named(component: type) -> Iterator[None]:
    """A component that is not installed yet needs a name to be saved under."""
    before = dict(registry.registered)
    try:
        if not any(entry.gives(component) for entry in registry.entries()):
            register(component.__name__, component)
        yield
    finally:
        registry.registered.clear()
        registry.registered.update(before)
