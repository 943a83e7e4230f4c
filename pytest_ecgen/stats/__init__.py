"""Statistics on plain arrays: distances, resampling and critical values."""
