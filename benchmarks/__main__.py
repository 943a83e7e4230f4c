"""Print every figure in docs/benchmarks.md and docs/privacy.md, or those of the named parts."""

import argparse
import sys
from importlib import import_module

from pytest_ecgen.models.hardware import describe_hardware

PARTS = (
    "speed",
    "scale",
    "encoders",
    "readers",
    "accuracy",
    "verdicts",
    "releases",
    "references",
    "privacy",
    "paper",
    "single_beats",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    sys.stdout.reconfigure(line_buffering=True)
    print(describe_hardware([]))
    for part in parser.parse_args().parts or PARTS:
        print(f"\n== {part}")
        import_module(f"benchmarks.{part}").main()
