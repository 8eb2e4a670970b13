"""The entry point. It imports nothing heavy, so that listing plugins stays quick."""

from cohortpath import Lazy, hookimpl

cohortpath_contract = 1


@hookimpl
def cohortpath_emissions():
    return {"poisson": Lazy("cohortpath_counts.poisson:Poisson", "Counts, at each state's rates.")}


@hookimpl
def cohortpath_adapters():
    return {"tally": Lazy("cohortpath_counts.tally:Tally", "A log with one row for each count.")}


@hookimpl
def cohortpath_evaluators():
    summary = "Whether counts vary within a state as Poisson counts do."
    return {"dispersion": Lazy("cohortpath_counts.dispersion:Dispersion", summary)}
