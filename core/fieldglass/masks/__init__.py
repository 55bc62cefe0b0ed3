"""Finds faces in whole frames, and says how each wears a mask."""
