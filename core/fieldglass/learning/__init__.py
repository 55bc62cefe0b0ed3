"""Learns, from a table of readings, what the gap filler needs to know about each sensor."""
