"""Finds named components through entry points and builds them from plain options."""
