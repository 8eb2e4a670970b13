"""The entry point for the built-in emissions."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_emissions() -> Components:
    return {}
