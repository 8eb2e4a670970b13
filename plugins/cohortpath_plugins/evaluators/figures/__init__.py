"""The evaluators' figures, each drawn from computed tables."""
