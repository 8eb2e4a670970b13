"""The entry point for the built-in transforms."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_TRANSFORMS = {
    "align": ("align:Align", "Move scans and samples to the nearest visit within a window."),
    "snap-to-grid": ("grid:SnapToGrid", "Move visits to the nearest point of a regular grid."),
    "include": ("include:Include", "Keep the visits and subjects that meet inclusion rules."),
    "drop-sparse": ("sparse:DropSparse", "Drop features that are missing too often."),
    "impute": ("impute:Impute", "Fill gaps within each visit by chained equations."),
    "adjust-for-age": ("age:AdjustForAge", "Remove each feature's linear trend with age."),
    "normalise": ("normalise:Normalise", "Warp skewed or bounded scores towards a normal shape."),
}


@hookimpl
def cohortpath_transforms() -> Components:
    return {
        name: Lazy(f"cohortpath_plugins.transforms.{target}", summary)
        for name, (target, summary) in _TRANSFORMS.items()
    }
