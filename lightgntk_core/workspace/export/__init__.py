"""A distilled set as a file for use outside the product."""
