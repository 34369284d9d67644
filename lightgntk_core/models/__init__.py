"""The backbone, its pretraining, and the GNNs used for evaluation."""
