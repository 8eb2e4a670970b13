"""The entry point for the built-in emissions."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_EMISSIONS = {
    "gaussian": ("gaussian:Gaussian", "Normal features in each discrete state."),
    "personalized-gaussian": (
        "personalized:PersonalizedGaussian",
        "Normal features with each subject's own offsets.",
    ),
    "student-t": ("student_t:StudentT", "Heavy-tailed features, for data with outliers."),
    "censored-gaussian": (
        "censored:CensoredGaussian",
        "Normal features with floors, ceilings and limits.",
    ),
    "categorical": ("categorical:Categorical", "Features with levels, or a reading of the state."),
    "ordinal": ("ordinal:Ordinal", "Ordered levels, by cumulative logits."),
    "by-feature": ("by_feature:ByFeature", "Different emissions for different features."),
    "linear-gaussian": ("linear:LinearReadout", "A linear read-out of a Gaussian state."),
    "nearest-neighbours": (
        "neighbours:NeighbourReadout",
        "Features as at the nearest measured states.",
    ),
}


@hookimpl
def cohortpath_emissions() -> Components:
    return {
        name: Lazy(f"{__package__}.{target}", summary)
        for name, (target, summary) in _EMISSIONS.items()
    }
