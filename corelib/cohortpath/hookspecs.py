"""Every hook that a plugin may implement.

A plugin is a module named in the entry-point group `cohortpath`. Each of its hooks returns a
dictionary from names to components. A component is a frozen attrs class whose fields are its
options, or `Lazy("module:Class", "summary")` to put off the import until it is used. A module
states the contract it was written for with `cohortpath_contract = 1`.
"""
# mypy: disable-error-code="empty-body"

import pluggy

from cohortpath_registry.entries import Lazy as Lazy

CONTRACT = 1

HOOKS = {
    "adapter": "cohortpath_adapters",
    "transform": "cohortpath_transforms",
    "dynamics": "cohortpath_dynamics",
    "emission": "cohortpath_emissions",
    "engine": "cohortpath_engines",
    "preset": "cohortpath_presets",
    "evaluator": "cohortpath_evaluators",
}

Components = dict[str, type | Lazy]

hookspec = pluggy.HookspecMarker("cohortpath")
hookimpl = pluggy.HookimplMarker("cohortpath")


@hookspec
def cohortpath_adapters() -> Components:
    """Readers that turn files into a cohort: subclasses of `cohortpath.Adapter`."""


@hookspec
def cohortpath_transforms() -> Components:
    """Steps that prepare a cohort: subclasses of `cohortpath.Transform`."""


@hookspec
def cohortpath_dynamics() -> Components:
    """How the latent state starts and moves: `DiscreteDynamics` or `GaussianDynamics`."""


@hookspec
def cohortpath_emissions() -> Components:
    """How a state shows in the data: `SimpleEmission`, `DiscreteEmission` or `LinearEmission`."""


@hookspec
def cohortpath_engines() -> Components:
    """Ways to fit a composition: subclasses of `Engine`."""


@hookspec
def cohortpath_presets() -> Components:
    """Named compositions with their defaults: subclasses of `cohortpath.Preset`."""


@hookspec
def cohortpath_evaluators() -> Components:
    """Analyses that become sections of the report: subclasses of `cohortpath.Evaluator`."""
