"""Choose what to label next, from a library with some labels or none."""
