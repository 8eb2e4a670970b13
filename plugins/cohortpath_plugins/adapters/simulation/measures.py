"""How the hidden course shows in each test and scan.

Levels and spreads are set by eye to fall near the stage means that are published for ADNI.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortpath.arrays import Floats


class Measure(NamedTuple):
    """healthy + slope * driver + a person's own offset + noise, then bounded and rounded."""

    driver: str
    healthy: float
    slope: float
    between: float
    noise: float
    lower: float
    upper: float
    step: float


MEASURES = {
    "mmse": Measure("function", 29.2, -3.3, 0.7, 1.0, 0, 30, 1),
    "moca": Measure("impairment", 26.2, -3.4, 1.5, 1.5, 0, 30, 1),
    "cdrsb": Measure("function", -0.15, 2.6, 0.2, 0.35, 0, 18, 0.5),
    "faq": Measure("function", -0.8, 7.2, 1.2, 1.2, 0, 30, 1),
    "adas11": Measure("function", 5.5, 7.3, 1.7, 1.9, 0, 70, 1 / 3),
    "adasq4": Measure("memory", 2.5, 7.5, 1.0, 1.0, 0, 10, 1),
    "cancellation": Measure("impairment", 0.2, 0.6, 0.4, 0.5, 0, 5, 1),
    "ravlt_immediate": Measure("memory", 46, -28, 6, 4, 0, 75, 1),
    "ravlt_learning": Measure("memory", 6, -4.8, 1.3, 1.6, -5, 14, 1),
    "ravlt_forgetting": Measure("memory", 3.7, 1.1, 1.5, 1.9, -5, 15, 1),
    "logical_delayed": Measure("memory", 13.5, -14, 2.2, 1.8, 0, 25, 1),
    "logical_immediate": Measure("memory", 14.5, -12, 2.2, 1.8, 0, 25, 1),
    "digit_symbol": Measure("impairment", 47, -8, 8, 4, 0, 93, 1),
    "trails_b": Measure("function", 82, 56, 24, 18, 25, 300, 1),
    "mpacc_digit": Measure("impairment", 0.2, -5.7, 1.5, 1.3, -60, 15, 0.001),
    "ecog_self": Measure("memory", 1.35, 0.6, 0.3, 0.15, 1, 4, 0.001),
    "ecog_partner": Measure("impairment", 1.15, 0.58, 0.2, 0.15, 1, 4, 0.001),
    "amyloid": Measure("plaques", 2, 1, 8, 4, -40, 250, 0.1),
    "fdg": Measure("cortical_loss", 1.3, -0.33, 0.09, 0.04, 0.6, 1.8, 0.001),
    "abeta": Measure("soluble", 480, 1050, 130, 60, 100, 3500, 0.1),
    "tau": Measure("tangles", 215, 210, 65, 15, 50, 1500, 0.1),
    "ptau": Measure("tangles", 19, 25, 6, 1.5, 5, 150, 0.01),
    # Percent of intracranial volume.
    "hippocampus": Measure("medial_loss", 0.495, -0.19, 0.045, 0.008, 0.12, 0.8, 1e-4),
    "entorhinal": Measure("medial_loss", 0.255, -0.11, 0.033, 0.014, 0.04, 0.45, 1e-4),
    "fusiform": Measure("medial_loss", 1.21, -0.3, 0.12, 0.03, 0.4, 1.9, 1e-4),
    "midtemp": Measure("cortical_loss", 1.36, -0.42, 0.12, 0.03, 0.4, 2, 1e-4),
    "wholebrain": Measure("cortical_loss", 69, -10, 3.5, 0.7, 45, 85, 1e-4),
    "ventricles": Measure("cortical_loss", 2.2, 2.2, 0.75, 0.05, 0.4, 9, 1e-4),
}
VOLUMES = ["ventricles", "hippocampus", "wholebrain", "entorhinal", "fusiform", "midtemp"]


def measure(visits: pd.DataFrame, rng: np.random.Generator) -> dict[str, Floats]:
    """Every measurement at every visit."""
    person, impairment = visits["person"].to_numpy(), visits["impairment"]
    drivers = visits.assign(
        # Memory fails early and reaches its floor; daily function holds up and then gives way.
        memory=np.tanh(impairment / 1.9),
        function=impairment.clip(lower=0) ** 1.35 / 1.75,
        soluble=np.exp(-visits["plaques"] / 45),
    )
    values = {}
    for name, each in MEASURES.items():
        own = rng.normal(0, each.between, person.max() + 1)[person]
        value = each.healthy + each.slope * drivers[each.driver].to_numpy() + own
        value = np.clip(rng.normal(value, each.noise), each.lower, each.upper)
        # Adding zero turns -0.0 into 0.0.
        values[name] = np.round(np.round(value / each.step) * each.step, 4) + 0.0
    values["adas11"] = values["adas11"].round(2)
    values["adas13"] = (values["adas11"] + values["adasq4"] + values.pop("cancellation")).round(2)
    values["mpacc"] = rng.normal(0.96 * values["mpacc_digit"], 0.5).round(3)
    values["cdr_global"] = np.array([0, 0.5, 1, 2, 3])[
        np.digitize(values["cdrsb"], [0.5, 4.5, 9.5, 16])
    ]
    return values
