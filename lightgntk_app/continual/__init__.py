"""The Continual page."""
