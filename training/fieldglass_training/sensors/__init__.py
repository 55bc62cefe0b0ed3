"""Training the gap filler."""
