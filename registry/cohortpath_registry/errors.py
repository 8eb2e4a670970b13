"""The base of every error that a user can put right, and the wording they share."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class CohortpathError(ValueError):
    """A mistake in the input or the options. The message names the cause and the remedy."""


class ConfigError(CohortpathError):
    """An unknown name, a misspelt key or an option with a wrong value."""


class PluginError(CohortpathError):
    """A plugin that is missing or cannot be loaded."""


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence with the valid choice nearest to `name`, or else with the choices."""
    spellings = {str(choice).casefold(): str(choice) for choice in choices}
    if not spellings:
        return "There are none to choose from."
    if nearest := get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    return f"Choose from: {listing(spellings.values())}."


def listing(items: Iterable[object]) -> str:
    """Items joined by commas, cut short when there are many."""
    names = [str(item) for item in items]
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")
