"""Methods that make new samples, and the numerics that they share."""
