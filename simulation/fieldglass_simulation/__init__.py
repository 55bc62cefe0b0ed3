"""A whole site in simulation: the demo, and the link in simulated time."""
