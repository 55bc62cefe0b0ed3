"""Training and evaluation. It needs the `train` extra."""
