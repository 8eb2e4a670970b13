"""The entry point for the built-in adapters."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

_ADAPTERS = {
    "table": ("table:TableAdapter", "Any table, long or wide, given what its columns mean"),
    "adni": ("adni.adapter:Adni", "ADNIMERGE.csv, or a folder of ADNI's separate tables"),
    "aibl": ("aibl:Aibl", "AIBL's folder from LONI, with your own imaging table"),
    "macc": ("macc:Macc", "A MACC table, long or wide, with a map of its columns"),
    "nacc": ("nacc:Nacc", "NACC's Uniform Data Set"),
    "oasis": ("oasis:Oasis", "OASIS-2's longitudinal file, or a folder of OASIS-3's tables"),
}


@hookimpl
def cohortpath_adapters() -> Components:
    return {
        name: Lazy(f"{__package__}.{target}", summary)
        for name, (target, summary) in _ADAPTERS.items()
    }
