"""The study file that `cohortpath demo` runs."""
