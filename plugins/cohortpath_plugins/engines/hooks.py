"""The entry point for the built-in engines."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_engines() -> Components:
    return {}
