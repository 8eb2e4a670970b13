"""Errors that a user can put right, and warnings that can be filtered by type."""

from cohortpath_registry.errors import CohortpathError as CohortpathError
from cohortpath_registry.errors import ConfigError as ConfigError
from cohortpath_registry.errors import PluginError as PluginError
from cohortpath_registry.errors import listing as listing
from cohortpath_registry.errors import suggest as suggest


class DataError(CohortpathError):
    """A file, a column or a cell that cannot be read without guessing."""


class FitError(CohortpathError):
    """Data that a model cannot be fitted to or applied to."""


class StorageError(CohortpathError):
    """A file that cannot be written, or a saved one that is damaged or too new."""


class NotEstimable(CohortpathError):
    """A result that these data cannot give: no outcome, no events, no such modality."""


class CohortpathWarning(UserWarning):
    """The base of every warning that cohortpath gives."""


class AbsentFeatureWarning(CohortpathWarning):
    """A cohort lacks features or covariates that the model was fitted on."""


class FitWarning(CohortpathWarning):
    """A fit ended in a way that makes it doubtful."""


class UnitsWarning(CohortpathWarning):
    """A cohort's values suggest other units than the training cohort's."""
