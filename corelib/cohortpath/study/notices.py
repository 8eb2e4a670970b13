"""Collects the warnings that a task raises, for the report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

# These are about code, not about results.
_FOR_PROGRAMMERS = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)


@contextmanager
def noticing() -> Iterator[list[str]]:
    """A list that holds, afterwards, the text of each distinct warning raised inside."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield texts
        finally:
            relevant = [each for each in caught if not issubclass(each.category, _FOR_PROGRAMMERS)]
            texts.extend(dict.fromkeys(" ".join(str(each.message).split()) for each in relevant))
