"""Speed, memory and accuracy figures. `python -m benchmarks` prints them all."""
