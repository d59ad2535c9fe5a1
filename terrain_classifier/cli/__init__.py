"""The `terrain-classifier` command."""
