"""Tasks, the dataset catalogue, readers, splits and subgraph anchoring."""
