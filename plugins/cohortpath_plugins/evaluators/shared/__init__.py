"""What the evaluators build on: groups, held-out splits, default features and wording."""
