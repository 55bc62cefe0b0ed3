"""Filling the gaps in sensor series."""
