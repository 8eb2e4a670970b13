"""The entry point for the built-in transforms."""

from cohortpath.hookspecs import Components, hookimpl


@hookimpl
def cohortpath_transforms() -> Components:
    return {}
