"""What is to be predicted: a task's level, target, metric and splits."""
