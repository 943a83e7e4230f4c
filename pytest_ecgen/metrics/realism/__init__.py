"""The `realism` check: feature columns, their tests, and the causes of a difference."""
