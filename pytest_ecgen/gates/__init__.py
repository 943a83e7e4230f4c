"""One gate from specification to result, and the two threshold files."""
