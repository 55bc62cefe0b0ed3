"""Takes a board from a freshly flashed card, or a running system, to a running service."""
