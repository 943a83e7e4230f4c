"""Scripts that train and measure the `builtin` backbone."""
