"""Import your own data."""
