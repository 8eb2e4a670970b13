"""The entry point for the built-in evaluators."""

from cohortpath.hookspecs import Components, Lazy, hookimpl

# In the order of a report's sections.
_SUMMARIES = {
    "trajectories": "Each cluster's mean path through the features, with confidence regions.",
    "states": "The state graph with stages and routes, transitions and occupancy over time.",
    "profiles": "Who is in each cluster or state: diagnosis, biomarkers and a Table 1.",
    "trends": "Mixed models of decline by group, and of one marker's change against another.",
    "survival": "Kaplan-Meier curves and log-rank tests by group and by biomarker status.",
    "prognosis": "Cross-validated C-index and AUC at landmarks, beside plain baselines.",
    "forecast": "The accuracy and coverage of held-out forecasts, beside plain baselines.",
    "risk": "The calibration and accuracy of held-out absolute risks.",
    "atrophy": "Regional atrophy and t-maps by group against controls.",
    "robustness": "Agreement under reduced data, across folds and starts, and in other cohorts.",
    "bootstrap": "Intervals for the parameters, and the stability of groups, from refits.",
    "enrichment": "How far selecting by the model would shrink a trial.",
}


@hookimpl
def cohortpath_evaluators() -> Components:
    return {
        name: Lazy(f"{__package__}.{name}:{name.capitalize()}", summary)
        for name, summary in _SUMMARIES.items()
    }
