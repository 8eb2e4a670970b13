"""Who and what is in a cohort, as tables that name no subject."""

import html

import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import DIAGNOSES, Cohort
from cohortpath.errors import listing

_WORSE = {1: "higher", -1: "lower", 0: ""}


def overview(cohort: Cohort) -> dict[str, pd.DataFrame]:
    """Tables of text by title. Those with nothing to say are left out."""
    sources = [
        (
            each.name,
            f"{each.rows_read:,}",
            f"{each.rows_kept:,}",
            f"{each.rows_read - each.rows_kept:,}",
        )
        for each in cohort.audit.sources
    ]
    exclusions = [
        (each.source, each.reason, f"{each.count:,}", each.unit) for each in cohort.audit.exclusions
    ]
    tables = {
        "Cohort": pd.DataFrame(_facts(cohort).items(), columns=["", "value"]),
        "Coverage by modality": _coverage(cohort),
        "Features": _features(cohort),
        "Sources": pd.DataFrame(sources, columns=["source", "rows read", "kept", "accounted for"]),
        "Left out or changed": pd.DataFrame(
            exclusions, columns=["source", "reason", "count", "unit"]
        ),
    }
    return {title: table for title, table in tables.items() if len(table)}


def as_html(cohort: Cohort) -> str:
    """The overview for a notebook."""
    title = html.escape(repr(cohort).splitlines()[0])
    sections = [
        f"<details{' open' * (place < 2)}><summary>{name}</summary>"
        f"{table.to_html(index=False, border=0)}</details>"
        for place, (name, table) in enumerate(overview(cohort).items())
    ]
    return f"<div><strong>{title}</strong>{''.join(sections)}</div>"


def outcome_counts(cohort: Cohort, outcome: str) -> str:
    """How many had the "event" or "death", and why the others were never at risk of it."""
    happened, later = cohort.data[outcome].values == 1, cohort.data[f"{outcome}_time"].values > 0
    text = (
        f"{(happened & later).sum():,} among {later.sum():,} at risk; "
        f"{(happened & ~later).sum():,} by the first visit"
    )
    unfollowed = (~happened & ~later).sum()
    return f"{text}; {unfollowed:,} not followed beyond it" if unfollowed else text


def _facts(cohort: Cohort) -> dict[str, str]:
    rows = cohort.rows
    facts = {
        "subjects": f"{len(cohort):,}" + " (synthetic)" * cohort.synthetic,
        "visits": f"{len(rows.time):,}",
        "visits a subject": _spread(np.bincount(rows.subject).astype(float)),
        "gaps (years)": _spread(np.diff(rows.time)[np.diff(rows.subject) == 0]),
        "follow-up (years)": _spread(rows.time[np.diff(rows.subject, append=-1) != 0]),
        "covariates": listing(cohort.covariates) or "none",
    }
    if rows.diagnosis is not None:
        counts = [
            f"{name or 'none'} {(rows.diagnosis == name).sum():,}" for name in (*DIAGNOSES, "")
        ]
        facts["visits by diagnosis"] = ", ".join(counts)
    for name in ("event", "death"):
        if name in rows.outcomes:
            facts[f"{name}s"] = outcome_counts(cohort, name)
    return facts


def _spread(values: Floats) -> str:
    if not len(values):
        return "none"
    return f"median {np.median(values):.3g}, from {values.min():.3g} to {values.max():.3g}"


def _coverage(cohort: Cohort) -> pd.DataFrame:
    mask = cohort.data["modality_mask"].values
    visits, subjects = mask.sum(axis=(0, 1)), mask.any(axis=1).sum(axis=0)
    return pd.DataFrame(
        {
            "modality": list(cohort.modalities),
            "features": [str(len(names)) for names in cohort.modalities.values()],
            "subjects": [_share(count, len(cohort)) for count in subjects],
            "visits": [_share(count, len(cohort.rows.time)) for count in visits],
        }
    )


def _features(cohort: Cohort) -> pd.DataFrame:
    rows, lines = cohort.rows, []
    for column, feature in enumerate(rows.features):
        values = rows.measurements[:, column]
        values = values[~np.isnan(values)]
        seen = f"{values.min():.4g} to {values.max():.4g}" if len(values) else ""
        if rows.censoring is not None and (count := np.count_nonzero(rows.censoring[:, column])):
            seen += f" ({count:,} censored)"
        lines.append(
            {
                "feature": feature.name,
                "measured": _share(len(values), len(rows.time)),
                "values": listing(feature.levels) or seen,
                "unit": feature.unit,
                "worse": _WORSE[feature.direction],
            }
        )
    return pd.DataFrame(lines)


def _share(count: int, of: int) -> str:
    return f"{count:,} ({count / max(of, 1):.0%})"
