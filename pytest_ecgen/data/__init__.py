"""Sets of recordings: their readers, their alignment and the simulator."""
