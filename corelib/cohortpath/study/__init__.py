"""Studies: a config file run to a report."""
