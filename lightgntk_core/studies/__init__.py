"""Work that spans several runs or tasks: sweeps and continual learning."""
