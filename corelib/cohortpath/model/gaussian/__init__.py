"""Gaussian states: their contracts and their inference."""
