"""What turns a sample into a vector: the GIN, its pretraining, and users' own models."""
