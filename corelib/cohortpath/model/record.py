"""What is kept of how a fit went."""

import attrs

from cohortpath.arrays import Floats


@attrs.frozen(kw_only=True, repr=False)
class Summary:
    """How a fit went.

    Attributes:
        status: "converged", "out of iterations", "decreased" or "collapsed", for the best start.
        n_best: How many starts came within 0.001 a visit of the best objective.
        objective: The best start's bound plus its log prior.
        log_likelihood: The training subjects' summed `score`.
        bic: -2 log-likelihood + free parameters x log(subjects).
        notes: What to know before trusting the fit. They name no subject.
    """

    status: str
    iterations: int
    n_starts: int
    n_best: int
    n_collapsed: int
    objective: float
    log_likelihood: float
    n_free: int
    bic: float
    n_subjects: int
    n_visits: int
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        lines = [
            f"Status          {self.status} after {self.iterations} iterations",
            f"Data            {self.n_subjects:,} subjects, {self.n_visits:,} visits",
            f"Starts          {self.n_best:,} of {self.n_starts:,} reached the best value; "
            f"{self.n_collapsed:,} collapsed",
            f"Log-likelihood  {self.log_likelihood:,.2f}",
            f"BIC             {self.bic:,.2f} with {self.n_free:,} free parameters",
        ]
        return "\n".join(lines + [f"Note: {note}" for note in self.notes])


@attrs.frozen
class Candidate:
    """One size that was tried. A lower criterion is better."""

    size: dict[str, int]
    by: str
    criterion: float
    effective: int
    chosen: bool


@attrs.frozen
class Start:
    """Where a start ended. `agreement` is its adjusted Rand index with the best, or NaN."""

    objective: float
    status: str
    iterations: int
    agreement: float


@attrs.frozen(eq=False, kw_only=True)
class Record:
    """A fit's history. The effective numbers count the groups that are really used.

    `cluster_notes` use the parts' own numbers, and get their labels when they are shown.
    """

    summary: Summary
    history: Floats
    starts: tuple[Start, ...]
    effective_clusters: int
    effective_states: int
    cluster_notes: tuple[tuple[int, str], ...]
    candidates: tuple[Candidate, ...] = ()
