"""The tables that FreeSurfer's `aparcstats2table` and `asegstats2table` write."""

import re

import attrs
import numpy as np
import pandas as pd

from cohortpath.arrays import Floats
from cohortpath.cohort import vocabulary
from cohortpath.cohort.cells import DAYS_A_YEAR
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.table import Table

# A subject, and then a date, a visit code or days from entry: 002_S_0295_m06, OAS30001_MR_d0129.
SCAN_PATTERN = (
    r"(?:sub-)?(?P<subject>.+?)(?:_MR)?[_-](?:ses-)?"
    r"(?P<time>\d{4}-?\d\d-?\d\d|bl|sc|scmri|baseline|[dmy]\d+)"
)
SUBCORTEX = (
    "accumbens-area",
    "amygdala",
    "caudate",
    "hippocampus",
    "pallidum",
    "putamen",
    "thalamus",
)

_APARC = re.compile(r"(lh|rh)\..+\.(\w+)")
_UNITS = {"thickness": "mm", "area": "mm2", "volume": "mm3"}
_NOT_REGIONS = {"meanthickness", "whitesurfarea", "unknown", "medial_wall"}
_WHOLE_HEAD = ("etiv", "brainseg", "estimatedtotal")


def region(hemisphere: str, name: str, measure: str) -> Feature:
    """A cortical region's feature, named `lh_<region>_<measure>` in lower case."""
    name = f"{hemisphere}_{name.replace('&', '_and_')}_{measure}".lower()
    if measure not in _UNITS:
        return Feature(name, "regions")
    return Feature(name, "regions", _UNITS[measure], lower=0, direction=-1)


def measures(table: Table) -> dict[Feature, Floats] | None:
    """The features of a FreeSurfer table, or None if it is some other table."""
    first = str(table.frame.columns[0]).lower()
    if cortex := _APARC.fullmatch(first):
        return _cortex(table, cortex[1], cortex[2])
    return _segmentation(table) if first == "measure:volume" else None


def scans(table: Table, pattern: str, has_time: bool) -> Table:
    """The columns `subject` and `time` that the scans' names hold. Days become years."""
    column = table.frame.columns[0]
    names = pd.Series(table.identifiers(column), table.frame.index).str.replace(
        r"\.long\..*", "", regex=True
    )
    if not has_time and pattern == SCAN_PATTERN:
        pattern = f"{pattern}|(?P<whole>.+)"
    parts = names.str.extract(f"^(?:{pattern})$", flags=re.IGNORECASE)
    if "whole" in parts:
        parts["subject"] = parts["subject"].fillna(parts["whole"])
    table.refuse(
        column,
        (parts["subject"].isna() & (names != "")).to_numpy(),
        "does not show a subject and a date or visit. Set the option `scan_pattern`, or `at` if "
        "the scans are all from one visit.",
    )
    if "time" in parts and parts["time"].dropna().str.fullmatch(r"[dD]\d+").all():
        parts["time"] = parts["time"].str[1:].astype(float) / DAYS_A_YEAR
    return attrs.evolve(table, frame=parts, header=())


def _cortex(table: Table, hemisphere: str, measure: str) -> dict[Feature, Floats]:
    found = {}
    for column in table.frame.columns[1:]:
        name = column.lower().removeprefix(f"{hemisphere}_").removesuffix(f"_{measure}")
        if name not in {*_NOT_REGIONS, "synthetic", ""} and not name.startswith(_WHOLE_HEAD):
            # FreeSurfer writes 0 for a region that it did not find.
            found[region(hemisphere, name, measure)] = table.numbers(column, missing=[0])
    return found


def _segmentation(table: Table) -> dict[Feature, Floats]:
    icv = table.numbers(
        table.require("EstimatedTotalIntraCranialVol", "eTIV", "IntraCranialVol"), [0]
    )

    def share(*names: str) -> Floats:
        column = table.find(*names)
        return 100 * table.numbers(column, [0]) / icv if column else np.full(len(icv), np.nan)

    sides = {"lh": "Left", "rh": "Right"}
    regions = {
        f"{hemisphere}_{name.removesuffix('-area')}_volume": share(
            f"{side}-{name}", f"{side}-{name}-Proper"
        )
        for hemisphere, side in sides.items()
        for name in SUBCORTEX
    }
    ventricles = [
        f"{side}-{part}"
        for side in sides.values()
        for part in ("Lateral-Ventricle", "Inf-Lat-Vent")
    ]
    found = {
        vocabulary.FEATURES["hippocampus"]: regions["lh_hippocampus_volume"]
        + regions["rh_hippocampus_volume"],
        vocabulary.FEATURES["ventricles"]: np.sum([share(name) for name in ventricles], axis=0),
        vocabulary.FEATURES["wholebrain"]: share("BrainSegVolNotVent"),
    }
    found |= {
        Feature(name, "subcortex", "% of ICV", 0, direction=-1): values
        for name, values in regions.items()
    }
    return {feature: values for feature, values in found.items() if np.isfinite(values).any()}
