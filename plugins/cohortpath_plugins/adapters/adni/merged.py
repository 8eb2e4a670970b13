"""The columns of ADNIMERGE.csv."""

from cohortpath.cohort.fields import (
    CARRIER_BY_COUNT,
    SEX_IS_FEMALE,
    Column,
    Dates,
    Diagnosis,
    derived,
    first_of,
    percent_of,
)
from cohortpath.cohort.forms import columns
from cohortpath_plugins.adapters.adni.conventions import CSF, MISSING, form

_ICV = Column("ICV", MISSING)
_VOLUMES = columns(
    MISSING,
    hippocampus="Hippocampus",
    entorhinal="Entorhinal",
    fusiform="Fusiform",
    midtemp="MidTemp",
    ventricles="Ventricles",
    wholebrain="WholeBrain",
)

ADNIMERGE = form(
    time=Dates("EXAMDATE", MISSING),
    diagnosis=Diagnosis({"DX": {}}, MISSING),
    fields={
        **columns(
            MISSING,
            mmse="MMSE",
            moca="MOCA",
            adas11="ADAS11",
            adas13="ADAS13",
            cdrsb="CDRSB",
            faq="FAQ",
            ravlt_immediate="RAVLT_immediate",
            logical_delayed="LDELTOTAL",
            digit_symbol="DIGITSCOR",
            trails_b="TRABSCOR",
            ecog_self="EcogPtTotal",
            ecog_partner="EcogSPTotal",
        ),
        # Differences and composites can truly be -1 or -4.
        **columns(
            ravlt_learning="RAVLT_learning",
            ravlt_forgetting="RAVLT_forgetting",
            mpacc="mPACCtrailsB",
            adni_mem="ADNI_MEM",
            adni_ef="ADNI_EF",
        ),
        **{name: percent_of(_ICV, volume) for name, volume in _VOLUMES.items()},
        # The Berkeley pipeline's equations (Royse et al., 2021, doi:10.1186/s13195-021-00836-1).
        "amyloid": first_of(
            derived(lambda suvr: 188.22 * suvr - 189.16, Column("AV45", MISSING)),
            derived(lambda suvr: 157.15 * suvr - 151.87, Column("FBB", MISSING)),
        ),
        "fdg": Column("FDG", MISSING),
        **CSF,
        **columns(MISSING, age="AGE", education="PTEDUCAT", site="SITE"),
        "female": Column("PTGENDER", MISSING, SEX_IS_FEMALE),
        "apoe4": Column("APOE4", MISSING, CARRIER_BY_COUNT),
        "baseline_date": Dates("EXAMDATE_bl", MISSING),
        "years_since_baseline": Column("Years_bl"),
    },
)
