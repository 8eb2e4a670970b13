"""Model how people in a longitudinal cohort progress."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cohortpath.catalogue import register as register
    from cohortpath.cohort.adapter import Adapter as Adapter
    from cohortpath.cohort.adapter import read as read
    from cohortpath.cohort.adapter import simulate as simulate
    from cohortpath.cohort.cohort import Cohort as Cohort
    from cohortpath.cohort.feature import Feature as Feature
    from cohortpath.errors import CohortpathError as CohortpathError
    from cohortpath.errors import CohortpathWarning as CohortpathWarning
    from cohortpath.errors import DataError as DataError
    from cohortpath.errors import NotEstimable as NotEstimable
    from cohortpath.hookspecs import Lazy as Lazy
    from cohortpath.hookspecs import hookimpl as hookimpl
    from cohortpath.model.discrete.parts import DiscreteDynamics as DiscreteDynamics
    from cohortpath.model.discrete.parts import DiscreteEmission as DiscreteEmission
    from cohortpath.model.engine import Engine as Engine
    from cohortpath.model.fitted import FittedModel as FittedModel
    from cohortpath.model.gaussian.parts import GaussianDynamics as GaussianDynamics
    from cohortpath.model.gaussian.parts import LinearEmission as LinearEmission
    from cohortpath.model.model import Model as Model
    from cohortpath.model.preset import Preset as Preset
    from cohortpath.model.preset import preset as preset
    from cohortpath.model.simple import SimpleEmission as SimpleEmission
    from cohortpath.model.storage import load as load
    from cohortpath.model.transform import Transform as Transform
    from cohortpath.study.evaluator import Evaluator as Evaluator
    from cohortpath.study.evaluator import Plot as Plot
    from cohortpath.study.evaluator import Result as Result
    from cohortpath.study.evaluator import Table as Table
    from cohortpath.study.runner import run as run

# Names load on first use, so that importing the package loads no heavy library.
_HOMES = {
    "Adapter": "cohort.adapter",
    "Cohort": "cohort.cohort",
    "CohortpathError": "errors",
    "CohortpathWarning": "errors",
    "DataError": "errors",
    "DiscreteDynamics": "model.discrete.parts",
    "DiscreteEmission": "model.discrete.parts",
    "Engine": "model.engine",
    "Evaluator": "study.evaluator",
    "Feature": "cohort.feature",
    "FittedModel": "model.fitted",
    "GaussianDynamics": "model.gaussian.parts",
    "Lazy": "hookspecs",
    "LinearEmission": "model.gaussian.parts",
    "Model": "model.model",
    "NotEstimable": "errors",
    "Plot": "study.evaluator",
    "Preset": "model.preset",
    "Result": "study.evaluator",
    "SimpleEmission": "model.simple",
    "Table": "study.evaluator",
    "Transform": "model.transform",
    "hookimpl": "hookspecs",
    "load": "model.storage",
    "preset": "model.preset",
    "read": "cohort.adapter",
    "register": "catalogue",
    "run": "study.runner",
    "simulate": "cohort.adapter",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
