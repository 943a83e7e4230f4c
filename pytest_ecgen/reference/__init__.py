"""Aggregate statistics of a real set, which stand in for its recordings."""
