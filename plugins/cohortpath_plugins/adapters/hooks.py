"""The entry point for the built-in adapters."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_adapters() -> Components:
    return {}
