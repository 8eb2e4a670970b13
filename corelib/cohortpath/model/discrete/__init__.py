"""Discrete states: their contracts and their inference."""
