"""The entry point for the built-in dynamics."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_DYNAMICS = {
    "static": ("static:Static", "One state that never changes: a plain mixture."),
    "markov": ("markov:Markov", "A Markov chain that moves in fixed steps."),
    "continuous-markov": (
        "continuous_markov:ContinuousMarkov",
        "A Markov chain in continuous time.",
    ),
    "linear-gaussian": (
        "linear_gaussian:LinearGaussian",
        "A Gaussian state that takes linear steps.",
    ),
    "linear-sde": (
        "linear_sde:LinearSDE",
        "A level and a slope behind each feature, in continuous time.",
    ),
    "nearest-neighbours": (
        "neighbours:NeighbourDynamics",
        "Measured states that move as their neighbours did.",
    ),
}


@hookimpl
def cohortpath_dynamics() -> Components:
    return {
        name: Lazy(f"{__package__}.{target}", summary)
        for name, (target, summary) in _DYNAMICS.items()
    }
