"""The entry point for the built-in presets."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_presets() -> Components:
    return {}
