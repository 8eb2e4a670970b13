"""One set of names, units and ranges, so that a model trained on one cohort scores another."""

import math
from collections.abc import Mapping

from cohortpath.cohort.feature import Feature
from cohortpath.cohort.spelling import header_key

_INF = math.inf
_LOWER, _HIGHER = -1, 1  # which way is worse

_BY_MODALITY: dict[str, dict[str, tuple[str, float, float, int]]] = {
    "cognition": {
        "mmse": ("points", 0, 30, _LOWER),
        "moca": ("points", 0, 30, _LOWER),
        "adas11": ("points", 0, 70, _HIGHER),
        "adas13": ("points", 0, 85, _HIGHER),
        "cdrsb": ("points", 0, 18, _HIGHER),
        "cdr_global": ("points", 0, 3, _HIGHER),
        "faq": ("points", 0, 30, _HIGHER),
        "adni_mem": ("z", -_INF, _INF, _LOWER),
        "adni_ef": ("z", -_INF, _INF, _LOWER),
        "mpacc": ("z", -_INF, _INF, _LOWER),
        "ravlt_immediate": ("words", 0, 75, _LOWER),
        "ravlt_learning": ("words", -15, 15, _LOWER),
        "ravlt_forgetting": ("words", -15, 15, _HIGHER),
        "logical_immediate": ("story units", 0, 25, _LOWER),
        "logical_delayed": ("story units", 0, 25, _LOWER),
        "craft_delayed": ("story units", 0, 25, _LOWER),
        "digit_symbol": ("symbols", 0, 93, _LOWER),
        "trails_a": ("s", 0, 150, _HIGHER),
        "trails_b": ("s", 0, 300, _HIGHER),
        "animals": ("words", 0, 77, _LOWER),
        "vegetables": ("words", 0, 77, _LOWER),
        "boston": ("points", 0, 30, _LOWER),
        "mint": ("points", 0, 32, _LOWER),
        "ecog_self": ("points", 1, 4, _HIGHER),
        "ecog_partner": ("points", 1, 4, _HIGHER),
    },
    "mood": {"gds": ("points", 0, 15, _HIGHER)},
    "mri": {
        "hippocampus": ("% of ICV", 0, 2, _LOWER),
        "entorhinal": ("% of ICV", 0, 2, _LOWER),
        "fusiform": ("% of ICV", 0, 5, _LOWER),
        "midtemp": ("% of ICV", 0, 5, _LOWER),
        "ventricles": ("% of ICV", 0, 30, _HIGHER),
        "wholebrain": ("% of ICV", 30, 100, _LOWER),
    },
    "pet": {
        "amyloid": ("centiloids", -100, 400, _HIGHER),
        "fdg": ("SUVR", 0, 5, _LOWER),
        "tau_pet": ("SUVR", 0, 10, _HIGHER),
    },
    "csf": {
        "abeta": ("pg/mL", 0, _INF, _LOWER),
        "tau": ("pg/mL", 0, _INF, _HIGHER),
        "ptau": ("pg/mL", 0, _INF, _HIGHER),
    },
}

FEATURES = {
    name: Feature(name, modality, *scale)
    for modality, features in _BY_MODALITY.items()
    for name, scale in features.items()
}
# `age` is at the visit, `education` is in years, and `apoe4` is 1 for a carrier.
COVARIATES = ("age", "female", "education", "apoe4", "site")

_BY_HEADER = {header_key(name): feature for name, feature in FEATURES.items()}


def named(header: str) -> Feature | None:
    """The feature that a column's name stands for, in any spelling."""
    return _BY_HEADER.get(header_key(header))


def in_order(covariates: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Covariates with the vocabulary's first, in its order, whichever tables they came from."""
    return {name: covariates[name] for name in (*COVARIATES, *covariates) if name in covariates}
