"""Typed settings for the node and the gateway, checked once at start."""
