"""What the user keeps: runs, imported datasets and models, and their exports."""
