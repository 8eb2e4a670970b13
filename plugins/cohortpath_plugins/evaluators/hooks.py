"""The entry point for the built-in evaluators."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_evaluators() -> Components:
    return {}
