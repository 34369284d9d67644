"""Imported datasets: naming, saving and reopening them."""
