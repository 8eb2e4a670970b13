"""Small invented files for the tests of reading."""

import inspect
from collections import Counter
from datetime import date

import numpy as np


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        (inspect.cleandoc(text.replace("\t", "\0")).replace("\0", "\t") + "\n").encode(encoding)
    )
    return path


def years(start, end):
    return (date.fromisoformat(end) - date.fromisoformat(start)).days / 365.25


def assert_columns(cohort, **expected):
    """Each named column of `to_frame`, in full. None is a missing value."""
    frame = cohort.to_frame()
    for name, values in expected.items():
        if any(isinstance(value, str) for value in values):
            found = frame[name].astype(object)
            assert found.where(found.notna(), None).tolist() == values, name
        else:
            np.testing.assert_allclose(
                frame[name], np.array(values, float), atol=1e-9, err_msg=name
            )


def reasons(cohort):
    counts = Counter()
    for entry in cohort.audit.exclusions:
        counts[entry.reason] += entry.count
    return counts


def rows_kept(cohort):
    return {source.name: (source.rows_read, source.rows_kept) for source in cohort.audit.sources}
