"""Class-incremental learning from a distilled memory."""
