"""Counts for cohortpath: an emission, an adapter and an evaluator."""
