"""The entry point for the built-in engines."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_ENGINES = {
    "em": ("em:EM", "Expectation-maximisation with restarts."),
    "hard-em": ("em:HardEM", "EM with each subject wholly in one cluster."),
    "variational-em": ("em:VariationalEM", "EM on a lower bound, for random effects."),
}


@hookimpl
def cohortpath_engines() -> Components:
    return {
        name: Lazy(f"{__package__}.{target}", summary)
        for name, (target, summary) in _ENGINES.items()
    }
