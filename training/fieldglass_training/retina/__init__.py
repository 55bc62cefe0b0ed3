"""Trains and scores the retinopathy grader, and the gate that decides what it may grade."""
