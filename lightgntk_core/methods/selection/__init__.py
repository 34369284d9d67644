"""Methods that pick real samples."""
