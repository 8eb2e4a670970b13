"""The spellings of CN, MCI and Dementia."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cohortpath.cohort.spelling import code_key
from cohortpath.cohort.table import Codes, Table

Labels = tuple[pd.Categorical, pd.Categorical]

_SPELLINGS = {
    "CN": "cn, nl, nc, hc, cu, nci, smc, scd, normal, control, healthy, healthy control, "
    "cognitively normal, normal cognition, cognitively unimpaired, unimpaired, nondemented",
    "MCI": "mci, smci, pmci, emci, lmci, amci, namci, cind, vcind, mild cognitive impairment",
    "Dementia": "dementia, demented, dem, ad, ad dementia, alzheimer's disease, alzheimers "
    "disease, alzheimer's, vad, vascular dementia, mixed dementia, dlb, ftd",
}
KNOWN = {each: name for name, spellings in _SPELLINGS.items() for each in spellings.split(", ")}


def harmonised(table: Table, column: str, given: Mapping[Any, str], missing: Codes = ()) -> Labels:
    """A column's diagnoses as CN, MCI or Dementia, and as they were written.

    `given` adds to the known spellings or overrides them; "" stands for no diagnosis.
    """
    meanings = KNOWN | {code_key(str(text)): name for text, name in given.items()}
    original = table.labels(column, missing)
    # In a transition such as "NL to MCI", the last term is the current one.
    names = [
        meanings.get(text, meanings.get(text.rpartition(" to ")[2]))
        for text in map(code_key, original.categories)
    ]
    table.refuse(
        column,
        np.array([name is None for name in names] + [False])[original.codes],
        'is not a known diagnosis. Map it to "CN", "MCI", "Dementia" or "" (none) in the option '
        "`diagnoses`.",
    )
    order = list(_SPELLINGS)
    codes = np.array([order.index(name) if name else -1 for name in [*names, ""]])[original.codes]
    table.note(f"{column} is neither CN, MCI nor Dementia", ((codes < 0) & ~original.isna()).sum())
    return pd.Categorical.from_codes(codes, pd.Index(order, dtype=object)), original


def filled(first: Labels, second: Labels) -> Labels:
    """The first pair of harmonised and original labels, with its blanks taken from the second."""
    blank = first[1].isna()
    harmonised, original = (
        pd.Categorical(np.where(blank, other.astype(object), own.astype(object)))
        for own, other in zip(first, second, strict=True)
    )
    return harmonised, original
