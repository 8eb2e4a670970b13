"""Built-in emissions."""
