"""The entry point for the built-in dynamics."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_dynamics() -> Components:
    return {}
