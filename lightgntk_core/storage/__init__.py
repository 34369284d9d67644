"""The stage cache, run folders and export."""
