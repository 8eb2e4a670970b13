"""The statistics behind the evaluators: arrays and tables in, tables out."""
