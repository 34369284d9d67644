"""Learn task after task."""
