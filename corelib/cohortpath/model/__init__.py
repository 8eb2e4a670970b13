"""Contracts, composition, the fitted model and its storage."""
