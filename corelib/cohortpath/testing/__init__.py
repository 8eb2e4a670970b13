"""Conformance checks for plugin authors."""

from cohortpath.testing.suite import Outcome as Outcome
from cohortpath.testing.suite import conformance as conformance
from cohortpath.testing.suite import run_checks as run_checks
