"""The camera and sensor node."""
