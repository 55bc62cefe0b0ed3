"""Trains and scores the face detector and the mask classifier."""
