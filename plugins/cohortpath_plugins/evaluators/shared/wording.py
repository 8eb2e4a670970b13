"""Sentences and tables that several evaluators write."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pandas as pd

from cohortpath.errors import NotEstimable
from cohortpath.study.evaluator import Result, Table


@contextmanager
def skipping(result: Result, part: str) -> Iterator[None]:
    """Note in `result` why `part` could not be estimated, and go on to the next."""
    try:
        yield
    except NotEstimable as error:
        reason = str(error).rstrip(".")
        # The reason may be a sentence of its own, or start with a name such as MMSE.
        first = reason[:1] if reason[1:2].isupper() else reason[:1].lower()
        result.skipped.append(f"{part}: {first}{reason[1:]}.")


def counts_table(counts: pd.DataFrame, kind: str, caption: str) -> Table:
    """Counts by group as a report's table, whose index is not shown."""
    return Table(counts.rename_axis(kind).reset_index(allow_duplicates=True), caption)


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"


def chi_square_text(test: Mapping[str, float]) -> str:
    return f"chi-square {test['chi_square']:,.1f} on {test['df']} df, {p_text(test['p'])}"


def landmark_text(landmark: float) -> str:
    return f"year {landmark:g}" if landmark else "the first visit"


def basis_text(kind: str, landmark: float, retrospective: bool) -> str:
    """Where the groups of `grouping.predictors` came from."""
    if retrospective:
        return f"Retrospective, not a prediction: {kind}s come from whole trajectories."
    return (
        f"{kind.capitalize()}s come from data up to {landmark_text(landmark)}, out of fold. They "
        "are each fold's own, not matched to the fit to all the data."
    )
