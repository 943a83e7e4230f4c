"""The label classifier, and checks on a user's own model."""
