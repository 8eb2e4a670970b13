"""The cohort: its data model, and reading, checking and storing it."""
