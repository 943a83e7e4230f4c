"""What the HTML report draws, computed where the recordings are."""
