"""Wafer maps: reading, grading and drawing them."""
