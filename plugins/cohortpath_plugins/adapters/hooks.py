"""The entry point for the built-in adapters."""

from cohortpath.hookspecs import Components, Lazy, hookimpl


@hookimpl
def cohortpath_adapters() -> Components:
    return {
        "table": Lazy(
            f"{__package__}.table:TableAdapter", "Any table, long or wide, given its columns"
        ),
    }
