"""Simulated hardware that is as strict as the real thing."""
