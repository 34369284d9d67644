"""Read the user's own data into the workspace."""
