"""Per-recording measurements, computed once in blocks, and their cache."""
