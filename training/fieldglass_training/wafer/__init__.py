"""Training the wafer MLP."""
