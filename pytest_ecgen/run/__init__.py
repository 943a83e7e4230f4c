"""A whole run, shared by pytest, the command, `run_gates`, the audit and the benchmarks."""
