"""Sensor readings, from whatever form they arrive in."""
