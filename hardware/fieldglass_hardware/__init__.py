"""Drivers for radios, cameras and serial ports, and their simulated twins."""
