"""The entry point for the built-in presets."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_PRESETS = {
    "mtm": ("mtm:MTM", "A mixture of linear-Gaussian state space models."),
    "personalized-hmm": (
        "personalized_hmm:PersonalizedHMM",
        "A hidden Markov model with subject offsets.",
    ),
    "gmm-baseline": ("gmm_baseline:GMMBaseline", "A Gaussian mixture of first visits."),
    "latent-course": (
        "latent_course:LatentCourse",
        "Levels and slopes in continuous time, for forecasts.",
    ),
}


@hookimpl
def cohortpath_presets() -> Components:
    return {
        name: Lazy(f"{__package__}.{target}", summary)
        for name, (target, summary) in _PRESETS.items()
    }
